"""`run --channels` on Intel's FPGA emulator, which is in the folder BACKSTALL_EMULATOR. `make emulator` runs these."""

import os
import sys
from pathlib import Path

from support import Case, example, ids, named

HOST = [sys.executable, str(Path(__file__).resolve().parent / "channel_host.py")]
AUTORUN = "__attribute__((max_global_work_dim(0))) __attribute__((autorun))"
TWO_KERNELS = f"""
channel int in __attribute__((depth(4))), back __attribute__((depth(4)));
kernel void source(global int* out) {{ for (int i = 0; i < 100; ++i) write_channel_intel(in, i); }}
{AUTORUN} kernel void twice() {{ write_channel_intel(back, 2 * read_channel_intel(in)); }}
kernel void sink(global int* out) {{ for (int i = 0; i < 100; ++i) out[i % 8] += read_channel_intel(back); }}
"""


def counts(report):
    return {channel["name"]: (channel["from"], channel["to"], *(channel[end] and channel[end]["items"]
                                                                for end in ("write", "read")))
            for channel in report["pipeline"]["channels"]}


class EmulatedChannels(Case):
    def setUp(self):
        super().setUp()
        self.environment |= {"OCL_ICD_VENDORS": os.environ["BACKSTALL_EMULATOR"] + "/vendors/",
                             "CL_CONFIG_CHANNEL_DEPTH_EMULATION_MODE": "strict"}

    def host(self, source, *kernels, options="", launches=1):
        (self.folder / "kernels.cl").write_text("#pragma OPENCL EXTENSION cl_intel_channels : enable\n" + source)
        return [*HOST, "kernels.cl", options, str(launches), *kernels]

    def count(self, command):
        """Checks that counting changes nothing that the program prints."""
        plain = self.run_command(command).stdout
        self.assertIn("built 0", plain)
        report = self.record(command, "--channels")
        self.assertEqual(self.last.stdout, plain)
        return report

    def test_each_slowed_stage_of_the_convolution_is_named(self):
        for stage in ("reader", "transform", "pe", "pe[0]", "pe[1]", "writer"):
            with self.subTest(stage):
                report = self.record(example("winograd") + ["--slow", stage], "--channels")
                self.assertEqual(self.finding(report, "channel-stall")["evidence"]["stage"], stage)
                self.assertIn("the times are the CPU's", self.last.stderr)

    def test_every_channel_of_the_convolution_is_counted(self):
        plain = self.run_command(example("winograd")).stdout
        report = self.record(example("winograd"), "--channels")
        self.assertEqual(self.last.stdout, plain)
        expected = {"tiles": ("reader", "transform", 4096, 4096)}
        for i in (0, 1):
            expected |= {f"weights[{i}]": ("reader", f"pe[{i}]", 1, 1),
                         f"transformed[{i}]": ("transform", f"pe[{i}]", 4096, 4096),
                         f"results[{i}]": (f"pe[{i}]", "writer", 4096, 4096)}
        self.assertEqual(counts(report), expected)
        tiles = named(report["pipeline"]["channels"], "tiles")
        self.assertEqual((tiles["depth"], tiles["write"]["bytes"]), (32, 4096 * 64))
        self.assertEqual([stage["name"] for stage in report["pipeline"]["stages"] if not stage["autorun"]],
                         ["reader", "writer"])

    def test_launches_add_up_under_any_options(self):
        for options in ("", "-cl-std=CL2.0 -Werror", "-cl-opt-disable"):
            with self.subTest(options):
                report = self.count(self.host(TWO_KERNELS, "source", "sink", options=options, launches=3))
                self.assertEqual(counts(report),
                                 {"in": ("source", "twice", 300, 300), "back": ("twice", "sink", 300, 300)})

    def test_deepened_channels_are_counted_and_said(self):
        del self.environment["CL_CONFIG_CHANNEL_DEPTH_EMULATION_MODE"]
        report = self.count(self.host(TWO_KERNELS, "source", "sink"))
        self.assertEqual(counts(report)["back"], ("twice", "sink", 100, 100))
        self.assertIn("deeper than they are declared", " ".join(report["notes"]))

    def test_kernels_in_an_included_file(self):
        (self.folder / "kernels.h").write_text(TWO_KERNELS)
        report = self.count(self.host('#include "kernels.h"\n', "source", "sink", options="-I .", launches=2))
        self.assertEqual(counts(report), {"in": ("source", "twice", 200, 200), "back": ("twice", "sink", 200, 200)})

    def test_grids_structs_functions_macros_and_polls(self):
        report = self.count(self.host(f"""
            typedef struct {{ int value; char more[5]; }} Item;
            channel Item grid[2][2] __attribute__((depth(2)));
            channel int results[4], spare[2] __attribute__((depth(2)));
            #define NEXT_SPARE spare[n++]
            int take(channel int from) {{
              bool valid = false;
              int value;
              while (!valid) value = read_channel_nb_intel(from, &valid);
              return value;
            }}
            kernel void source(global int* out) {{
              int n = 0;
              write_channel_intel(NEXT_SPARE, 7);
              out[0] = n;
              for (int i = 0; i < 40;) write_channel_intel(grid[i / 2 % 2][i++ % 2], (Item){{out[1]++, {{1, 2}}}});
              if (n == 1) return;
              out[2] = 1;
            }}
            {AUTORUN} __attribute__((num_compute_units(2, 2))) kernel void cell() {{
              const Item item = read_channel_intel(grid[get_compute_id(0)][get_compute_id(1)]);
              while (!write_channel_nb_intel(results[2 * get_compute_id(0) + get_compute_id(1)], item.value)) {{}}
            }}
            kernel void sink(global int* out) {{
              for (int i = 0; i < 10; ++i) {{
                out[0] += take(results[0]);
                for (int j = 1; j < 4; ++j) out[j] += read_channel_intel(results[j]);
              }}
              out[4] = read_channel_intel(spare[0]);
            }}""", "source", "sink"))
        expected = {"spare[0]": (None, "sink", None, 1)}
        for i in range(4):
            place = f"[{i // 2}][{i % 2}]"
            expected |= {"grid" + place: ("source", "cell" + place, 10, 10),
                         f"results[{i}]": ("cell" + place, "sink", 10, 10)}
        self.assertEqual(counts(report), expected)
        self.assertIn("spare[n++] in source is not counted", " ".join(report["notes"]))

    def test_a_deadlock_shows_who_waits(self):
        command = self.host(TWO_KERNELS.replace("100; ++i) out", "101; ++i) out"), "source", "sink")
        report = self.record(["timeout", "-s", "KILL", "12", *command], "--channels", status=None)
        self.assertEqual(counts(report)["back"], ("twice", "sink", 100, 100))
        self.assertIn("sink was still waiting to read from the empty channel back", " ".join(report["notes"]))

    def test_a_source_that_fails_with_the_counters_runs_without(self):
        report = self.count(self.host("#ifdef BACKSTALL_BUILD\n#error no\n#endif\n" + TWO_KERNELS, "source", "sink"))
        self.assertEqual((report["pipeline"], ids(report).count("failed-call")), (None, 0))
        self.assertIn("did not build with the channel counters", " ".join(report["notes"]))

    def test_a_saved_binary_has_no_counters(self):
        self.environment["SAVE_BINARY"] = "saved.aocx"
        self.record(self.host(TWO_KERNELS, "source", "sink"), "--channels")
        del self.environment["SAVE_BINARY"]
        results = self.last.stdout.splitlines()[-2:]
        report = self.count([*HOST, "saved.aocx", "", "1", "source", "sink"])
        self.assertEqual(self.last.stdout.splitlines()[-2:], results)
        self.assertIn("came as a binary", " ".join(report["notes"]))
