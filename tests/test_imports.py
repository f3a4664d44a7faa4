"""Other tools' profiles and logs, clean and as people save them."""

import json
import re
import struct
import unittest
from pathlib import Path

from support import BACKSTALL, Case, example, ids, named, needs

FIXTURES = Path(__file__).resolve().parent / "fixtures/imports"
SHARED = Path(__file__).resolve().parent.parent.parent / "shared/data"
MAP = FIXTURES / "slow-stage.xml"


def fixture(name):
    return (FIXTURES / name).read_text()


def elf_with(section, content):
    """A 32-bit ELF file, as an .aocx is."""
    names = b"\0.shstrtab\0" + section + b"\0"
    head = b"\x7fELF\1\1\1" + bytes(9) + struct.pack("<2H5I6H", 0, 0, 1, 0, 0, 52, 0, 52, 0, 0, 40, 3, 1)
    entries = [(0,) * 6, (1, 3, 0, 0, 172, len(names)), (11, 1, 0, 0, 172 + len(names), len(content))]
    return head + b"".join(struct.pack("<10I", *entry, 0, 0, 1, 0) for entry in entries) + names + content


class ImportCase(Case):
    def save(self, content, name="saved"):
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def read(self, *files):
        return json.loads(self.run_command([BACKSTALL, "report", *map(str, files), "--format", "json"]).stdout)

    def text(self, *files):
        return self.run_command([BACKSTALL, "report", *map(str, files)]).stdout

    def refusal(self, *files):
        done = self.run_command([BACKSTALL, "report", *map(str, files)], status=None)
        self.assertGreater(done.returncode, 0)
        self.assertEqual((done.stdout, len(done.stderr.splitlines())), ("", 1), done.stderr)
        return done.stderr

    def evidence(self, report, finding_id):
        return self.finding(report, finding_id)["evidence"]

    def assert_says(self, sentences, words):
        self.assertIn(words, " ".join(sentences))


class IntelProfiles(ImportCase):
    def design(self, change):
        """window.json, after `change` has edited the details of the channel's writing and reading ends."""
        profile = json.loads(fixture("window.json"))
        change(*(kernel["children"][0] for kernel in profile["kernels"]["nodes"]))
        return self.read(self.save(json.dumps(profile)))

    def test_two_windows_explain_two_rates(self):
        report = self.read(FIXTURES / "window.json")
        self.assertEqual(ids(report), ["channel-window"])
        evidence = self.evidence(report, "channel-window")
        self.assertAlmostEqual(evidence["window_ratio"], 5.28, delta=0.005)
        self.assertAlmostEqual(evidence["stall_share"], 0.81, places=3)
        self.assertEqual(evidence["common_stall_share"], 0)
        self.assertEqual([each["cause"] for each in evidence["explanations"]], ["idle-time"])
        self.assertRegex(report["findings"][0]["title"], "9769 MB/s.*1850 MB/s")

    def test_a_stall_that_outlasts_the_idle_time_has_a_second_cause(self):
        report = self.design(lambda _, reader: reader["module_inst_details"].update(stall_samples=["4669978"]))
        causes = [each["cause"] for each in self.evidence(report, "channel-window")["explanations"]]
        self.assertEqual(causes, ["idle-time", "slow-stage"])
        self.assertEqual(self.evidence(report, "channel-stall")["stage"], "mem_read")

    def test_an_autorun_kernel_that_polls_is_not_blamed_for_its_idle_time(self):
        report = self.design(lambda _, reader: reader["module_inst_details"].update(stall_samples=["0"]))
        self.assertNotIn("channel-stall", ids(report))

    def test_ends_whose_items_differ(self):
        report = self.design(lambda _, reader: reader["module_inst_details"].update(occupancy_samples=["600000"]))
        evidence = self.evidence(report, "channel-stall")
        self.assertEqual((evidence["cause"], evidence["written"], evidence["read"]), ("item-counts", 610563, 600000))
        self.assertTrue(report["pipeline"]["channels"][0]["items_differ"])

    def test_a_guess_at_the_other_end_is_said(self):
        report = self.design(lambda _, reader: reader.update(name="other"))
        self.assertEqual([(each["from"], each["to"]) for each in report["pipeline"]["channels"]],
                         [("mem_read", "transform")])
        self.assert_says(report["notes"], "The file does not say so")
        report = self.design(lambda _, reader: reader["module_inst_details"].update(operation_type="write"))
        self.assert_says(report["warnings"], "The other end is unknown for 2 channels")

    def test_the_slow_stage_is_named_and_drawn(self):
        report = self.read(FIXTURES / "slow-stage.mon", MAP)
        evidence = self.evidence(report, "channel-stall")
        self.assertEqual((evidence["stage"], evidence["more_depth_helps"]), ("blur", False))
        self.assertAlmostEqual(evidence["bytes_per_s"], 200e6, delta=1e3)
        self.assertAlmostEqual(evidence["cured_bytes_per_s"], 800e6, delta=1e6)
        # The autorun row before the launch is not part of its window.
        self.assertAlmostEqual(self.evidence(report, "channel-window")["window_ratio"], 2)
        self.assertRegex(self.text(FIXTURES / "slow-stage.mon", MAP),
                         r"(?s)load .*\[FULL\]─+▶ blur .*blur \(autorun\).*holds up.*\[EMPTY\]─+▶ store")

    def test_saturated_memory_is_named(self):
        profile = ("0,2,load,1000,20001000,6,4000000,1000000,3000000,1000000,0,4000000\n"
                   "0,3,store,1000,20001000,6,1000000,3000000,4000000,1000000,0,4000000\n"
                   "0,0,Intel_Internal_Collect_Autorun_Profiling,1000,20001000,5,1000000,3000000,1000000,0,4000000\n")
        report = self.read(self.save(profile), MAP)
        self.assertEqual(ids(report), ["channel-stall"])
        evidence = self.evidence(report, "channel-stall")
        self.assertEqual((evidence["stage"], evidence["memory_port"]), ("load", "load from DDR at blur.cl:11"))
        self.assertAlmostEqual(evidence["speedup"], 4)

    def test_both_layouts_and_both_maps_agree(self):
        expected = self.read(FIXTURES / "slow-stage.mon", MAP)["pipeline"]
        old = self.save(fixture("slow-stage.mon").replace(",-1,", ","))
        self.assertEqual(self.read(MAP, old)["pipeline"], expected)
        aocx = self.save(elf_with(b".acl.profiler.xml", MAP.read_bytes()), "design")
        self.assertEqual(self.read(old, aocx)["pipeline"], expected)

    def test_without_the_map_there_is_a_timeline(self):
        report = self.read(FIXTURES / "slow-stage.mon")
        known = {field: value for field, value in named(report["kernels"], "load").items() if value is not None}
        self.assertEqual(known, {"name": "load", "count": 1, "device_s": 0.02})
        self.assertEqual(report["verdict"]["bound_by"], "set-up")
        self.assertEqual((report["pipeline"], report["wall_s"], report["cpu_s"]), (None, 1.0625, None))
        self.assert_says(report["notes"], ".bc.profiler.xml or its .aocx")
        self.assertRegex(self.text(FIXTURES / "slow-stage.mon"), r"Timeline #+\.+  reprogram")

    def test_a_wrong_map_is_refused(self):
        profile = self.save("0,2,load,1000,2000,2,5,6\n", "profile")
        self.assertRegex(self.refusal(profile, MAP), "line 1: it has 2 counters for load, and the counter map 6")
        self.assertIn("-profile", self.refusal(profile, self.save(elf_with(b".text", b"code"))))
        self.assertRegex(self.refusal(profile, self.save(MAP.read_bytes()[:900])), r"saved: line \d+: .* cut short")
        self.assertIn("only a counter map", self.refusal(MAP))


class VitisSummaries(ImportCase):
    def test_streams_with_a_cycle(self):
        report = self.read(FIXTURES / "streams.csv")
        self.assertEqual([(each["from"], each["to"], each["state"]) for each in report["pipeline"]["channels"]],
                         [("feed_1", "solve_1", "full"), ("solve_1", "check_1", "empty"),
                          ("check_1", "feed_1", "flowing")])
        self.assertEqual(self.evidence(report, "channel-stall")["stage"], "solve_1")
        self.assertEqual((report["wall_s"], named(report["calls"], "clFinish")["wall_s"]), (0.4125, 0.010125))
        self.assertIn("feed_1 (back)", self.text(FIXTURES / "streams.csv"))

    def test_a_remark_among_the_rows_does_not_end_the_table(self):
        row = "card-0,check_1/again"
        remarked = fixture("streams.csv").replace(row, "...\nThis one is odd, 50 only\n" + row)
        self.assertEqual(self.read(self.save(remarked))["pipeline"], self.read(FIXTURES / "streams.csv")["pipeline"])


class DarktableLogs(ImportCase):
    def test_every_version_tells_the_same(self):
        logs = {name: fixture(f"tiles-{name}.log") for name in ("3.8", "4.2", "5.4")}
        logs["4.0"] = re.sub(r"(CPU\)) (\[export\]) (.*)", r"\1 \3 \2", logs["4.2"]).replace("ptp] [export]", "ptp]")
        for version, log in logs.items():
            with self.subTest(version):
                report = self.read(self.save(log))
                self.assertEqual(ids(report), ["tile-overlap", "spin-wait"])
                evidence = self.evidence(report, "tile-overlap")
                self.assertEqual([evidence[key] for key in ("tiles", "overlap", "work_ratio", "estimated")],
                                 [3, 500, 1.4, False])
                self.assertAlmostEqual(report["findings"][0]["saves"]["wall_s"], 2)
                self.assertEqual([(each["wall_s"], each["cpu_s"], each["on_gpu"], each["pipe"])
                                  for each in report["imported"]["filters"]],
                                 [(7, 6.5, True, "export"), (0.5, 3, False, "export"), (0.1, 0.02, True, "export")])
                self.assertEqual((report["peak_device_bytes"], report["cpu_s"], report["notes"]), (921600000, 9.52, []))

    def test_a_spin_is_only_likely(self):
        log = fixture("tiles-4.2.log")
        spin = self.finding(self.read(self.save(log)), "spin-wait")
        self.assertIn("likely", spin["title"])
        self.assertIn("backstall run -- darktable-cli", spin["advice"])
        for other in (log.replace("6.500 CPU", "0.900 CPU"), log.replace("6.500 CPU", "40.00 CPU"),
                      "   DEVICE_TYPE:   CPU\n" + log):
            self.assertNotIn("spin-wait", ids(self.read(self.save(other))))

    def test_copies_are_not_taken_for_a_spin(self):
        def with_copies(seconds):
            line = f"[opencl_profiling] spent {seconds:7.4f} seconds in [Read Image (from device to host)]\n"
            return self.read(self.save(fixture("tiles-4.2.log") + line))

        self.assertAlmostEqual(self.finding(with_copies(2), "spin-wait")["saves"]["cpu_s"], 4.5)
        self.assertNotIn("spin-wait", ids(with_copies(6.2)))

    def test_an_excerpt_says_what_was_estimated(self):
        lines = fixture("tiles-4.2.log").splitlines(keepends=True)
        for kept, words in ((lines[:4] + ["...\n"] + lines[7:], "has 1 of 3 tiles"),
                            (lines[5:7], "the image's size is missing"), (lines[:7], "7.00 s is estimated")):
            report = self.read(self.save("".join(kept)))
            evidence = self.evidence(report, "tile-overlap")
            self.assertEqual([evidence[key] for key in ("tiles", "work_ratio", "estimated")], [3, 1.4, True])
            self.assert_says(report["notes"], words)

    def test_an_overlap_that_is_not_logged_is_not_guessed(self):
        report = self.read(self.save(re.sub(r".*tile \(.*\n", "", fixture("tiles-5.4.log")).replace("4x1", "4x2")))
        self.assertNotIn("tile-overlap", ids(report))
        self.assertEqual(report["imported"]["tilings"][0]["work_ratio"], None)
        self.assert_says(report["notes"], "too few to tell their overlap")

    def test_a_time_beyond_a_gap_is_not_the_tiles(self):
        lines = fixture("tiles-4.2.log").splitlines(keepends=True)
        report = self.read(self.save("".join(lines[:4]) + "...\n" + lines[7].replace("27.1", "97.1")))
        self.assertEqual(report["imported"]["tilings"][0]["wall_s"], None)

    def test_a_fall_back_to_the_cpu(self):
        newer = ("9.0 Error: process   CL0 [export]   diffuse   (0/0) 50x30; device=0 (-4) couldn't run module on GPU, "
                 "falling back to CPU\n" + fixture("fallback.log").splitlines()[-1])
        for log in (newer, fixture("fallback.log")):
            report = self.read(self.save(log))
            self.assertEqual(ids(report), ["failed-call"])
            self.assertEqual(report["findings"][0]["title"], "diffuse fell back to the CPU, where it took 40.0 s")
        self.assertIn("CL_MEM_OBJECT_ALLOCATION_FAILURE", self.evidence(report, "failed-call")["log_lines"])

    def test_repeated_exports_add_up(self):
        report = self.read(self.save(fixture("tiles-4.2.log") * 3))
        self.assertEqual(self.evidence(report, "tile-overlap")["images"], 3)
        self.assertEqual(report["imported"]["filters"][0]["wall_s"], 21)


def decimal_commas(text):
    return re.sub(r"(\d)\.(\d)", r"\1,\2", text)


def through_spreadsheet(text):
    rows = [line.split(",") for line in text.splitlines()]
    width = max(map(len, rows))
    return decimal_commas("".join(";".join(row + [""] * (width - len(row))) + "\r\n" for row in rows))


ANY_FORMAT = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16, big end first and unmarked": lambda text: text.encode("utf-16-be"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n"),
    "no last newline": str.rstrip,
    "forum": lambda text: "Hi, it took 2,5 s:\n> ```\n" + re.sub("(?m)^", "> > ", text) + "```\nAny idea? Thanks\n",
}
TABLES = {
    "spreadsheet": through_spreadsheet,
    "tabs": lambda text: text.replace(",", "\t"),
    "quoted decimal commas": lambda text: re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', text),
    "one column": lambda text: re.sub("(?m)^.+$", r'"\g<0>"', text),
}
LOGS = {
    "decimal commas": decimal_commas,
    "typography": lambda text: text.replace("`", "‘").replace("'", "’").replace("-->", "–>").replace("0x", "0×"),
    "colours": lambda text: re.sub("(?m)^.+$", "\x1b[32m\\g<0>\x1b[0m", text),
    "journal": lambda text: re.sub("(?m)^(?=.)", "May 01 12:00:00 host darktable[123]: ", text),
    "tags": lambda text: "[code]" + text.rstrip() + "[/code]\n",
}


class SavedByPeople(ImportCase):
    def result(self, *files):
        """The report, without file names and line numbers."""
        report = self.read(*files)
        del report["file"], report["imported"]["files"]
        return json.loads(re.sub(r'line \d+|(?<="line": )\d+', "0", json.dumps(report)))

    def test_every_form_gives_the_clean_result(self):
        for name, forms, beside in (("slow-stage.mon", TABLES, [MAP]), ("streams.csv", TABLES, []),
                                    ("tiles-4.2.log", LOGS, []), ("window.json", {}, []),
                                    ("slow-stage.xml", {}, [FIXTURES / "slow-stage.mon"])):
            clean = self.result(FIXTURES / name, *beside)
            for form, change in (ANY_FORMAT | forms).items():
                with self.subTest(name=name, form=form):
                    self.assertEqual(self.result(self.save(change(fixture(name))), *beside), clean)

    def test_a_long_text_in_utf_16_keeps_letters_of_every_width(self):
        name = "aü画😀"
        lines = (f"{second}.0 [dev_pixelpipe] took 0.5 secs (0.1 CPU) [export] processed `{name * 8}' on GPU, "
                 "blended on GPU\n" for second in range(1, 1001))
        text = "".join(lines)
        clean = self.result(self.save(text.encode()))
        self.assertIn(name * 8, json.dumps(clean, ensure_ascii=False))
        self.assertEqual(self.result(self.save(text.encode("utf-16"))), clean)

    def test_a_cut_last_line_is_left_out_and_named(self):
        streams = fixture("streams.csv").partition("\nGuidance")[0]
        for text, cut in ((fixture("slow-stage.mon"), "0,2,load,7070000000,7090000000,-1,6,20"),
                          (fixture("slow-stage.mon"), "0,1,.mem_transfer_read,7071000000,70"),
                          (fixture("slow-stage.mon"), "0,2,lo"),
                          (streams, "card-0,a/b,b,c/d,d,1,300,2.4,25,0,7"), (streams, "card-0,a/b,b,PI"),
                          (fixture("tiles-4.2.log"), "27.6 [opencl memory] device 0: 9999999999"),
                          (fixture("tiles-4.2.log"), "27.6 [dev_pixelpipe] took 1 secs (1 CPU) processed `x' on GPU")):
            with self.subTest(cut):
                warning = f"Line {len(text.splitlines()) + 1} is cut short, and is left out."
                self.assertEqual(self.result(self.save(text + cut)),
                                 self.result(self.save(text)) | {"warnings": [warning]})
        report = self.read(self.save(fixture("window.json")[:-2]))
        self.assertAlmostEqual(self.evidence(report, "channel-window")["window_ratio"], 5.28, delta=0.005)
        self.assert_says(report["warnings"], "ends the JSON too early")

    def test_what_is_ambiguous_or_unknown_names_its_line(self):
        calls = "API Name;Number Of Calls;Total Time (ms)\n"
        rows = fixture("slow-stage.mon").splitlines(keepends=True)
        for content, message in (
                (calls + "clFinish;2;1.250\n", 'line 2: field 3, "1.250", is ambiguous'),
                (calls.replace(";", ",") + "clFinish,2,1,25\n", "line 2: it has 4 fields.*decimal commas"),
                ("0;2;k;1,78348E+15;1,78349E+15;0\n", "line 1: field 4.*rounded by a spreadsheet"),
                (rows[0] + "0,2,k,5,9,3,1\n" + rows[1], "line 2: it has 7 fields"),
                (rows[0] + "0,2,k,9,5,0\n" + rows[1], "line 2: it ends before it starts"),
                (fixture("window.json").replace('"4277238"', '"many"'), r'line \d+: stall_samples is "many"'),
                (fixture("window.json").replace('"kernels":', '"kernels"'), "line 3: the JSON is damaged"),
                ('{"json_type": ' + "[" * 100_000, "nested more than 128 deep"),
                ("\nDear diary\n", 'not a Backstall recording.* line 2 on, which is "Dear diary"')):
            with self.subTest(message):
                self.assertRegex(self.refusal(self.save(content)), message)
        report = self.read(self.save(fixture("tiles-4.2.log").replace("2200x3000", "2200x-338")))
        self.assert_says(report["warnings"], "Line 7 looks like a tile")


@unittest.skipUnless(SHARED.is_dir(), "other people's files are not in ../shared/data")
class RealFiles(ImportCase):
    def test_both_forms_of_one_profile_agree(self):
        mon, other = (self.read(SHARED / "fpga" / name) for name in ("vadd.mon", "vadd.json"))
        for key in ("wall_s", "device_busy_s", "kernels", "findings"):
            self.assertEqual(mon[key], other[key])
        self.assertEqual(mon["imported"]["transfers"], other["imported"]["transfers"])
        counters = [int(field) for field in (SHARED / "fpga/vadd.mon").read_text().splitlines()[6].split(",")[7:]]
        for port, first in zip(other["pipeline"]["memory_ports"], (0, 6, 12), strict=True):
            self.assertEqual(port["accesses"], counters[first + 1])
            # The JSON has only a rounded rate.
            self.assertAlmostEqual(port["bytes"], counters[first], delta=2)

    def test_profiles(self):
        fpga = SHARED / "fpga"
        ports = self.read(fpga / "dilation.mon", fpga / "dilation.profiler.xml")["pipeline"]["memory_ports"]
        self.assertEqual([(port["where"], port["bytes"]) for port in ports],
                         [("Dilation.cl:21", 2046784), ("Dilation.cl:47", 2026656)])
        self.assertEqual(named(self.read(fpga / "mcml_1.mon")["kernels"], "photon")["count"], 63)
        self.assertEqual(named(self.read(fpga / "stac_a2_channel.mon")["kernels"], "alteraPATHGEN")["count"], 2)
        self.assertEqual(self.read(fpga / "vitis_topk_summary.csv")["wall_s"], 0.369401)
        report = self.read(fpga / "vitis_streams_excerpt.csv")
        self.assertEqual(([each["state"] for each in report["pipeline"]["channels"]], ids(report)), (["empty"] * 2, []))

    def test_logs(self):
        logs = SHARED / "darktable-logs"
        for name, tiles, ratio in (("four-tiles-4.2", 4, 1.741), ("h200-full-4.2", 4, 1.741),
                                   ("many-tiles-4.0", 55, 15.272)):
            report = self.read(logs / f"{name}.log")
            self.assertEqual((self.evidence(report, "tile-overlap")["tiles"], report["warnings"]), (tiles, []))
            self.assertAlmostEqual(self.evidence(report, "tile-overlap")["work_ratio"], ratio, delta=0.002)
        report = self.read(logs / "decimal-commas-5.4.log")
        self.assertEqual((ids(report), report["imported"]["filters"][0]["wall_s"]), (["spin-wait"], 43.244))


class WithoutTheEmulator(Case):
    @needs("BACKSTALL_FPGA")
    def test_channels_change_nothing_on_another_device(self):
        self.use_driver("gpu")
        report = self.record(example("rebuild-improved"), "--channels")
        self.assertIsNone(report["pipeline"])
        self.assertIn("No channel was counted", self.last.stderr)

    def test_the_example_says_what_it_needs(self):
        self.use_driver("gpu")
        self.assert_one_line(self.run_command(example("winograd"), status=1), "FPGA emulator")
