"""A recording that a release made opens, whole, in every later version.

Each fixture lies beside the JSON report that its own version gave. Never replace either. Only the recorded facts are
compared, so that findings, savings and estimates are free to improve.
"""

import json

from recording_file import FORMAT_1, FORMAT_1_SHARING, FORMAT_2, FORMAT_2_CUDA, FORMAT_2_WINDOWS
from support import BACKSTALL, Case

WHOLE_RUN = ("command", "host", "rank", "exit_code", "signal", "wall_s", "cpu_s", "peak_host_bytes")
LISTS = {
    "processes": ("pid", "parent_pid", "arguments", "cpu_s", "entered_as"),
    "threads": ("pid", "tid", "name", "started_by", "cpu_s"),
    "devices": ("pid", "name", "platform", "driver_version", "is_gpu"),
    "calls": ("name", "count", "timed_count", "cpu_measured_count", "failures", "page_faults"),
    "kernels": ("name", "count", "timed_count"),
    "transfers": ("name", "direction", "pinned", "where", "count", "bytes"),
    "fixes": ("name", "acted", "stood_aside_because", "peak_device_bytes", "peak_pinned_bytes", "threads"),
}


def recorded_facts(report):
    facts = {field: report[field] for field in WHOLE_RUN}
    for name, fields in LISTS.items():
        facts[name] = sorted(([entry[field] for field in fields] for entry in report[name]), key=str)
    # Where only some were timed, the total is an estimate.
    for name, time in ("calls", "wall_s"), ("kernels", "device_s"):
        facts[f"times of {name}"] = {entry["name"]: entry[time] for entry in report[name]
                                     if entry["timed_count"] == entry["count"]}
    facts["frames"] = report["frames"] and report["frames"]["count"]
    return facts


class ReleasedFormats(Case):
    maxDiff = None

    def check(self, fixture):
        report = json.loads(self.run_command([BACKSTALL, "report", fixture, "--format", "json"]).stdout)
        released = json.loads(fixture.with_suffix(".json").read_text())
        self.assertEqual(report["warnings"], [])
        self.assertEqual(recorded_facts(report), recorded_facts(released))
        self.assertLessEqual(released.keys(), report.keys())
        return report

    def test_format_1(self):
        self.check(FORMAT_1)

    def test_format_1_with_opengl_sharing_and_fixes(self):
        self.check(FORMAT_1_SHARING)

    def test_format_2(self):
        self.check(FORMAT_2)

    def test_format_2_with_cuda(self):
        report = self.check(FORMAT_2_CUDA)
        self.assertEqual(report["launch_count"], 301)

    def test_format_2_from_windows(self):
        report = self.check(FORMAT_2_WINDOWS)
        self.assertEqual(report["program"], "scenarios.exe")
        self.assertRegex(report["peak_allocations"][0]["where"], r"^[^\\/]*\.[ch]pp:\d+\)?$")
