"""The fixes `transfers`, `releases` and `pool` act under Wine, and never change what the program does."""

import shutil

import test_fixes
import test_process
from test_fixes import acted
from windows.support import ALL_FIXES, TEST_DRIVER, Case, only, said, scenario


class DriverCase(Case):
    """Wine's own opencl.dll lacks the callbacks and the shared memory that some scenarios use."""

    def setUp(self):
        super().setUp()
        self.use_driver()


@only("test_nothing_blocks_behind_an_unset_user_event", "test_calls_from_callbacks_pass_through",
      "test_they_act_without_the_recorder")
class AllFixes(test_fixes.AllFixes, DriverCase):
    pass


@only("test_bytes_padding_and_events_are_as_without", "test_it_finds_out_by_itself_that_it_pays")
class Transfers(test_fixes.Transfers, Case):
    pass


@only("test_releases_return_early_and_the_peak_does_not_rise")
class Releases(test_fixes.Releases, Case):
    def test_they_need_no_callbacks(self):
        self.use_driver("gpu,release,no-callbacks")
        self.assertEqual(acted(self.record(scenario("releases", "plain"), "--fix"), "releases"), 7)


@only("test_reused_objects_hold_zeros", "test_it_stays_under_the_programs_own_peak")
class Pool(test_fixes.Pool, Case):
    def test_an_object_with_a_callback_is_not_reused(self):
        self.use_driver()
        self.assertEqual(acted(self.same_with("pool", scenario("remakes_with", "callback")), "pool"), 0)

    def test_a_reference_taken_through_a_second_loader(self):
        for loader in (shutil.copy(TEST_DRIVER, self.folder / name) for name in ("OpenCL-copy.dll", "unknown.dll")):
            with self.subTest(loader.name):
                self.same_with(ALL_FIXES, scenario("retains_through", loader))
                self.assertEqual(said(self.last.stdout), {"kept": 4096})


@only("test_no_endless_wait_behind_a_kernel_that_waits_for_the_host")
class NativeKernels(test_process.Pool, Case):
    pass
