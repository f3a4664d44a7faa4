"""A few seeded random programs, which must print the same plain, recorded and with each fix."""

from random_programs import differences
from support import Case


class RandomPrograms(Case):
    def test_on_pocl(self):
        self.assertEqual(differences(1, 5, self.environment), [])

    def test_on_a_driver_that_spins_and_blocks(self):
        self.use_driver("gpu,spin,release")
        self.assertEqual(differences(101, 3, self.environment), [])
