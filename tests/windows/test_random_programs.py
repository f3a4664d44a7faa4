"""A few seeded random programs under Wine, which must print the same plain, recorded and with each fix.

RANDOM_PROGRAMS=N runs that many on each driver.
"""

import functools
import os

from random_programs import BATCH, differences
from windows.support import Case

COUNT = int(os.environ.get("RANDOM_PROGRAMS", 2))


class RandomPrograms(Case):
    def assert_no_differences(self, first):
        run = functools.partial(self.run_command, status=None)
        for start in range(first, first + COUNT, BATCH):
            count = min(BATCH, first + COUNT - start)
            with self.subTest(first=start, count=count):
                self.assertEqual(differences(start, count, run=run), [])

    def test_on_a_loader_with_only_opencl_1_2_and_no_callbacks(self):
        self.set_calibration()
        self.assert_no_differences(1)

    def test_on_a_driver_that_spins_and_blocks(self):
        self.use_driver("gpu,spin,release")
        self.set_calibration(wait_cpu_percent=100, waits_spin=1)
        self.assert_no_differences(10_004)
