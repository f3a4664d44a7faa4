"""A few seeded random CUDA programs, which must print the same plain, recorded and with each fix."""

from cuda_random_programs import CUDA, SWITCHES
from cuda_support import CudaCase
from random_programs import differences


class RandomPrograms(CudaCase):
    def test_on_the_test_driver(self):
        self.set_calibration()
        self.environment["TEST_CUDA"] = SWITCHES
        self.assertEqual(differences(1, 4, self.environment, programs=CUDA), [])
