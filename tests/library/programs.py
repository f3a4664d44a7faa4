"""What the tests of the two programs share."""

import json
import os
import pty
import re
import signal

import support

CURED_BY_THE_LIBRARY = {"tile-overlap", "memory-held", "deferred-free"}


@support.needs("BACKSTALL_LIBRARY")
class ProgramCase(support.Case):
    program = ""

    def command(self, name, data, output, *options):
        (self.folder / name).write_bytes(data)
        return [str(support.BIN / self.program), name, "-o", output, "--device", "cpu", *map(str, options)]

    def convert(self, name, data, output, *options):
        """Returns the output's bytes, and keeps the statistics in self.stats."""
        self.stats = json.loads(self.run_command(self.command(name, data, output, "--stats", *options)).stdout)
        return (self.folder / output).read_bytes()

    def refuse(self, words, name, data, output, *options, status=1):
        """Checks for a one-line error, and that an existing output file is untouched and no other is left."""
        (self.folder / output).write_text("earlier")
        done = self.run_command(self.command(name, data, output, *options), status)
        self.assert_one_line(done, words)
        self.assert_untouched(output)
        return done.stderr

    def least_budget(self, *arguments):
        return int(re.search(r"would do is (\d+)", self.refuse("too small", *arguments, "--budget", "1"))[1])

    def assert_untouched(self, output):
        self.assertEqual([path.read_text() for path in self.folder.glob(output + "*")], ["earlier"])

    def interrupt_at_the_bar(self, label, name, data, output, *options):
        (self.folder / output).write_text("earlier")
        terminal, far_end = pty.openpty()
        self.addCleanup(os.close, terminal)
        self.environment["TERM"] = "xterm"
        process = self.start(self.command(name, data, output, *options), stderr=far_end, stdout=None)
        os.close(far_end)
        shown = b""
        while not re.search(label.encode() + rb" \[#* *\] +\d+%", shown):
            shown += os.read(terminal, 256)
        process.send_signal(signal.SIGTERM)
        self.assertEqual(process.wait(60), 128 + signal.SIGTERM)
        self.assert_untouched(output)
