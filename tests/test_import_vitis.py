"""The tables of a Vitis summary: host calls, host transfers and memory ports."""

import test_imports as imports
from support import BACKSTALL, named

UNITS = """Compute Unit Utilization
Device,Compute Unit,Kernel,Global Work Size,Number Of Calls,Total Time (ms),
u50-0,feed_1,feed,1:1:1,4,200,
u50-0,fold_1,fold,1:1:1,4,200,
"""
STREAMS = """Data Transfer: Streams
Device,Master Port,Master Kernel Arguments,Slave Port,Slave Kernel Arguments,Number Of Transfers,\
Transfer Rate (MB/s),Average Size (KB),Link Utilization (%),Link Starve (%),Link Stall (%),
u50-0,feed_1/out,out,fold_1/in,in,400,20,10,20,0,80,
"""
PORTS = """Data Transfer: Kernels to Global Memory
Device,Compute Unit/Port Name,Kernel Arguments,Memory Resources,Transfer Type,Number Of Transfers,\
Transfer Rate (MB/s),Bandwidth Utilization With Respect To Current Port Configuration (%),Average Size (KB),
u50-0,fold_1/m_axi_gmem,table,HBM[2],READ,{},{},{},1,
"""
HOST_TRANSFERS = """Data Transfer: Host to Global Memory
Context:Number of Devices,Transfer Type,Number Of Buffer Transfers,Transfer Rate (MB/s),\
Average Buffer Size (KB),Total Time (ms),
context0:1,READ,10,50,2500,500,
context0:1,WRITE,20,40,1500.5,750.25,
"""


def tagged(title, columns, *entries):
    lines = [f"TITLE:{title}", f"SECTION:Some Section,{title}"]
    lines += [f"COLUMN:<html>{name.replace(' ', '<br>', 1)}</html>,float,What it is (in ms)," for name in columns]
    return "\n".join(lines + [f"ENTRY:{entry}," for entry in entries]) + "\n\n"


CALLS = tagged("Native API Calls", ["API Name", "Number Of Calls", "Total Time (ms)"],
               "xrt::bo::sync,30,1250.25", "xrt::run::wait,4,210")
SIZES = ["Maximum Buffer Size (KB)", "Average Buffer Size (KB)", "Total Time (ms)"]
TAGGED_TRANSFERS = (tagged("Host Reads from Global Memory", ["Number of Reads", *SIZES], "10,4000,2500,500")
                    + tagged("Host Writes to Global Memory", ["Number of Writes", *SIZES], "20,3000,1500.5,750.25"))
TRANSFERS = [{"name": "write to global memory", "count": 20, "device_s": 0.75025, "bytes": 30_010_000},
             {"name": "read from global memory", "count": 10, "device_s": 0.5, "bytes": 25_000_000}]


class VitisTables(imports.ImportCase):
    def summary(self, text):
        return self.read(self.save(text))

    def test_a_port_is_blamed_only_if_it_transfers_for_most_of_the_time(self):
        for figures, cause, share in (((10, 10_000, 100), "stage", 0.000005), ((1_000_000, 10_000, 100), "stage", 0.5),
                                      ((2_000_000, 10_000, 95), "memory", 0.95),
                                      ((2_000_000, 10_000, 40), "stage", 0.4)):
            with self.subTest(figures):
                report = self.summary(UNITS + PORTS.format(*figures) + STREAMS)
                evidence = self.evidence(report, "channel-stall")
                self.assertEqual((evidence["stage"], evidence["cause"]), ("fold_1", cause))
                self.assertAlmostEqual(report["pipeline"]["memory_ports"][0]["share_of_peak"], share)
        report = self.summary(UNITS + PORTS.format(10, "N/A", "N/A") + STREAMS)
        self.assertIsNone(report["pipeline"]["memory_ports"][0]["share_of_peak"])

    def test_native_calls(self):
        for text in (CALLS, CALLS.replace("<html>", "").replace("</html>", "").replace("<br>", "")):
            report = self.summary(text)
            self.assertEqual([(call["name"], call["count"], call["wall_s"]) for call in report["calls"]],
                             [("xrt::bo::sync", 30, 1.25025), ("xrt::run::wait", 4, 0.21)])
            self.assertEqual((report["call_count"], report["warnings"]), (34, []))

    def test_calls_that_wait_stand_in_for_work_that_is_not_timed(self):
        self.assertEqual(self.summary(UNITS + CALLS)["verdict"]["bound_by"], "transfers")
        waits = CALLS.replace("4,210", "4,9000") + "Parameter,Element,Value,\nAPPLICATION_RUN_TIME_MS,all,11000,\n"
        self.assertEqual(self.summary(waits)["verdict"]["bound_by"], "kernels")

    def test_host_transfers_count_once_in_either_layout_or_both(self):
        for text in (HOST_TRANSFERS, TAGGED_TRANSFERS, HOST_TRANSFERS + UNITS + TAGGED_TRANSFERS):
            report = self.summary(text)
            self.assertEqual((report["imported"]["transfers"], report["transfer_bytes"]), (TRANSFERS, 55_010_000))
        self.assertEqual(report["launch_count"], 8)
        self.assertRegex(self.text(self.save(text)),
                         r"Copies +write to global memory +20 times +750 ms, moved 28.6 MiB")

    def test_a_row_of_totals_is_not_a_transfer(self):
        report = self.summary(HOST_TRANSFERS + "Total,,30,90,4000.5,1250.25,\n")
        self.assertEqual(report["imported"]["transfers"], TRANSFERS)
        self.assert_says(report["warnings"], "Line 5 is neither")

    def test_an_emulation_has_sizes_but_no_times(self):
        saved = self.save(HOST_TRANSFERS.replace("50,2500,500", "N/A,2500,N/A"))
        self.assertEqual(self.read(saved)["imported"]["transfers"][1], TRANSFERS[1] | {"device_s": None})
        self.assertIn("not timed", self.text(saved))

    def test_tables_that_are_not_read_are_named_if_they_have_data(self):
        text = (UNITS + "Data Transfer: DMA\nDevice,Transfer Type,Total Time (ms),\nu50-0,READ,3,\n"
                "User Level Events\nLabel,Count,\n" + CALLS + tagged("Top Memory Reads", ["Start Time (ms)"], "1.5"))
        report = self.summary(text)
        self.assert_says(report["notes"], 'not read: "Data Transfer: DMA", "Top Memory Reads".')
        self.assertEqual((len(report["calls"]), len(report["kernels"]), report["warnings"]), (2, 2, []))
        self.assert_says(self.summary(UNITS + "ENTRY:xrt::bo::sync,1,2,\n")["warnings"], "Line 5 lacks the COLUMN")

    def test_repeated_rows_count_once(self):
        quoted = "".join("> " + line for line in CALLS.splitlines(keepends=True))
        report = self.summary(UNITS + "u50-0,fold_1,fold,8:1:1,4,200,\n" + CALLS + "You wrote:\n" + quoted)
        self.assertEqual((named(report["kernels"], "fold_1")["count"], report["call_count"]), (4, 34))

    def test_every_saved_form_gives_the_clean_result(self):
        def result(content):
            report = self.summary(content)
            return [report[key] for key in ("calls", "transfer_bytes", "verdict", "notes", "warnings")]

        text = UNITS + CALLS + TAGGED_TRANSFERS
        for form, change in (imports.ANY_FORMAT | imports.TABLES).items():
            with self.subTest(form):
                self.assertEqual(result(change(text)), result(text))
        self.assert_says(self.summary(CALLS.rstrip()[:-2])["warnings"], "Line 7 is cut short")

    def test_top_limits_the_tables(self):
        saved = self.save(tagged("Native API Calls", ["API Name", "Number Of Calls", "Total Time (ms)"],
                                 *(f"xrtCall{i},1,{i}" for i in range(12))))
        for top in 2, 12:
            text = self.run_command([BACKSTALL, "report", saved, "--top", str(top)]).stdout
            self.assertEqual((text.count("xrtCall"), "10 more" in text), (top, top == 2))

    def test_a_merged_report_keeps_the_notes(self):
        self.assertIn("no table of streams", " ".join(self.text(self.save(CALLS, "a"), self.save(CALLS, "b")).split()))
