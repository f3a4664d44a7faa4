"""How much memory a report takes, and what it says when there is too little.

The recordings are put together here, as docs/format.md describes them, so their sizes do not depend on the machine.
"""

import itertools
import json
import struct

from recording_file import BLOCKS, END, FILE_HEADER, FIXTURES, FORMAT_2, FUNCTIONS, MANIFEST, chunk, content_of
from support import BACKSTALL, Case, ids, shell

MEBIBYTE = 1 << 20
UNPACKED_MIB = 12
# What a report on the smallest recording needs, with the buffers for one chunk.
BASELINE_MIB = 2

CALL, COMMAND, TRANSFER, DIGEST, WAITED_FOR, QUEUE, ALLOCATION, RELEASED, PROCESS = 2, 3, 5, 6, 7, 9, 10, 14, 18
TABLE = content_of(FORMAT_2, FUNCTIONS)
FUNCTION_IDS = {function["name"]: function["id"] for api in json.loads(TABLE)["apis"] for function in api["functions"]}
CREATE_BUFFER, RELEASE_BUFFER, FINISH, WRITE_BUFFER, LAUNCH = (FUNCTION_IDS[name] for name in (
    "clCreateBuffer", "clReleaseMemObject", "clFinish", "clEnqueueWriteBuffer", "clEnqueueNDRangeKernel"))
QUEUE_ID = 1


def record(kind, layout, *fields):
    return struct.pack("<BBH" + layout, kind, 0, 4 + struct.calcsize("<" + layout), *fields)


class Program:
    """Each method returns the records of one round of a loop."""

    def __init__(self):
        self.clock = itertools.count(0, 2000)
        self.ids = itertools.count(QUEUE_ID + 1)

    def call(self, function):
        return record(CALL, "Hhqqqq16x", function, 0, next(self.clock), 1000, -1, -1)

    def command(self, function, command_id, buffer=0):
        return self.call(function) + record(COMMAND, "II8xHH12xI", command_id, QUEUE_ID, 0, 1, buffer)

    def create(self, buffer, size):
        return self.call(CREATE_BUFFER) + record(ALLOCATION, "I16x4Q", buffer, size, size, 1, 1)

    def release(self, buffer):
        return self.call(RELEASE_BUFFER) + record(RELEASED, "I", buffer)

    def launches(self):
        return self.command(LAUNCH, next(self.ids))

    def finishes(self):
        return self.call(FINISH) + record(WAITED_FOR, "I", QUEUE_ID)

    def lockstep(self):
        return self.launches() + self.finishes()

    def churn(self):
        buffer = next(self.ids)
        return self.create(buffer, 4096) + self.command(LAUNCH, next(self.ids), buffer) + self.release(buffer)

    def many_sizes(self):
        buffer = next(self.ids)
        return self.create(buffer, buffer) + self.release(buffer)

    def leaks_of_many_sizes(self):
        buffer = next(self.ids)
        return self.create(buffer, buffer) + (self.launches() if buffer % 100 == 0 else b"")

    def uploads_that_all_differ(self):
        upload = next(self.ids)
        return (self.command(WRITE_BUFFER, upload) + record(TRANSFER, "I8x6Q40x", upload, 4096, 64, 1, 1, 64, 64) +
                record(DIGEST, "I3Q", upload, upload, upload, 1))


class ReportMemory(Case):
    def write_recording(self, one_round):
        program = Program()
        chunks = [FILE_HEADER, chunk(MANIFEST, content_of(FORMAT_2, MANIFEST)), chunk(FUNCTIONS, TABLE)]
        records = bytearray(record(PROCESS, "I8x", 100) + record(QUEUE, "I8x", QUEUE_ID))
        for _ in range(UNPACKED_MIB):
            while len(records) < MEBIBYTE:
                records += one_round(program)
            chunks.append(chunk(BLOCKS, struct.pack("<4sII4xq", b"SBLK", 24 + len(records), 1, 0) + records))
            records.clear()
        self.recording.write_bytes(b"".join(chunks) + chunk(END, b""))

    def run_within(self, mebibytes, *words, status=0):
        """The limit counts all that is allocated, touched or not, so it bounds resident memory too."""
        return self.run_command(shell(f'ulimit -d {int(mebibytes * 1024)}; exec "$@"', BACKSTALL, *words), status)

    def test_a_report_fits_into_one_and_a_half_times_the_unpacked_recording(self):
        for one_round, finding in ((Program.launches, None), (Program.finishes, None),
                                   (Program.lockstep, "device-idle"), (Program.churn, "allocation-churn"),
                                   (Program.many_sizes, None), (Program.leaks_of_many_sizes, "leak"),
                                   (Program.uploads_that_all_differ, None)):
            with self.subTest(one_round.__name__):
                self.write_recording(one_round)
                done = self.run_within(BASELINE_MIB + 1.5 * UNPACKED_MIB, "report", "run.bst", "--format", "json")
                report = json.loads(done.stdout)
                self.assertGreater(sum(call["count"] for call in report["calls"]), 50_000)
                if finding:
                    self.assertIn(finding, ids(report))

    def test_too_little_memory_is_named_with_the_file_its_size_and_what_to_do(self):
        self.write_recording(Program.churn)
        for limit in (6, 10, 14):
            done = self.run_within(limit, "report", "run.bst", "-o", "report.txt", status=1)
            self.assert_one_line(done, "out of memory: run.bst unpacks to 12.0 MiB")
            self.assertIn("needs about 18.0 MiB", done.stderr)
            self.assertIn("--max-size", done.stderr)
            self.assertFalse((self.folder / "report.txt").exists())

    def test_so_it_is_for_the_file_of_another_tool(self):
        profile = (FIXTURES / "imports/window.json").read_text()
        padding = json.dumps([{"key": "value"}] * 100_000)
        (self.folder / "profile.json").write_text(profile.replace("{", '{"padding": ' + padding + ",", 1))
        for limit in range(2, 14, 2):
            self.assert_one_line(self.run_within(limit, "report", "profile.json", status=1), "out of memory")

    def test_a_diff_names_both_files(self):
        self.write_recording(Program.finishes)
        (self.folder / "new.bst").write_bytes(self.recording.read_bytes())
        done = self.run_within(24, "diff", "run.bst", "new.bst", status=1)
        self.assert_one_line(done, "out of memory: run.bst and new.bst unpack to 24.0 MiB")
