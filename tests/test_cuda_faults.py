"""The process is the program's: what a CUDA program can observe of it stays as it is, recorded and fixed."""

import unittest

from cuda_support import CUDA_FIXES, CudaCase, cuda_scenario, fixer
from support import BIN, named, said


class Process(CudaCase):
    def setUp(self):
        super().setUp()
        self.use_cuda(pageable_mb_per_s=0)
        self.set_calibration()

    def same_while_fixes_act(self, *words):
        answers = self.same_in_every_way(cuda_scenario(*words))
        for fix in CUDA_FIXES.split(","):
            self.assertGreater(named(self.fixed["fixes"], fix)["acted"], 0, fix)
        return answers

    def test_error_state_stays(self):
        self.assertEqual(self.same_while_fixes_act("keeps_thread_state"), {"changed": 0, "changed in a new thread": 0})

    def test_no_cancellation_point_is_added(self):
        self.assertEqual(self.same_while_fixes_act("is_cancelled_in_calls"), {"only after": 1})

    def test_a_signal_arrives_once_and_ends_no_wait(self):
        self.assertEqual(self.same_while_fixes_act("is_interrupted_in_calls")["deliveries"], 1)

    def test_no_descriptor_is_taken(self):
        self.assertEqual(self.same_while_fixes_act("opens_files_beside_calls")["surprises"], 0)

    def test_the_memory_map_stays(self):
        self.assertEqual(self.same_in_every_way(cuda_scenario("remaps_what_it_downloaded"))["remapped"], 1)
        self.assertEqual(named(self.fixed["fixes"], "transfers")["acted"], 1)

    @unittest.skipIf(BIN.parent.name == "build-tsan", "ThreadSanitizer crashes when a thread joins the main one")
    def test_no_thread_of_ours_keeps_the_process_alive(self):
        self.assertIn("bytes after the main thread", self.same_while_fixes_act("ends_its_main_thread"))

    def test_no_way_to_end_waits_for_the_device(self):
        for way in ("exit", "exit-in-thread", "quick_exit", "_exit", "exec"):
            with self.subTest(way):
                report = self.same_with(CUDA_FIXES, cuda_scenario("ends_by", way))
                self.assertEqual(named(report["calls"], "cuMemcpyDtoH")["count"], 1)

    def test_an_exit_handler_can_use_the_driver(self):
        answers = self.same_while_fixes_act("calls_from_an_exit_handler")
        self.assertEqual(answers["bytes at exit"], answers["bytes"])
        self.assertEqual(named(self.fixed["calls"], "cuMemcpyDtoH")["count"], 2)

    def test_a_forked_child_cannot_use_its_parents_contexts(self):
        self.same_with(CUDA_FIXES, cuda_scenario("forks", 20))
        self.assertEqual(said(self.last.stdout), {"statuses": 20 * 7, "wrong results": 0})

    def test_nor_does_backstall_where_the_driver_would_let_it(self):
        self.use_cuda(lax_after_fork=1)
        own_calls = said(self.run_command(fixer() + cuda_scenario("waits_in_a_forked_child")).stdout)
        self.assertEqual(own_calls["child"], 0)
        self.assertGreater(own_calls["parent"], 0)

    def test_a_child_that_was_forked_before_the_first_call(self):
        answers = self.same_while_fixes_act("forks_before_its_first_call")
        self.assertEqual(answers["bytes in the child"], answers["bytes"])
        self.assertEqual(named(self.fixed["calls"], "cuMemcpyDtoH")["count"], 2)

    def test_calls_that_the_driver_refuses_fail_as_they_would(self):
        captures = self.same_in_every_way(cuda_scenario("capture_rules"))
        self.assertEqual([captures[f"{mode}, other thread, allocate: end"] for mode in ("global", "local")], [901, 0])
        self.assertEqual(self.same_in_every_way(cuda_scenario("error_rules"))["sticky: copy"], 700)
        self.assertEqual(self.same_in_every_way(cuda_scenario("context_rules"))["after a reset"], 709)
