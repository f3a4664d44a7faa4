"""The fix `transfers` for CUDA: what it stages, and each thing that it must never do."""

import ctypes
import mmap
import re
import unittest
from pathlib import Path

from cuda_support import CudaCase, cuda_scenario, fixer
from support import BACKSTALL, named, said

MEBIBYTE = 1 << 20


def can_collapse_on_advice():
    """Whether this system gives huge pages only on request, and has one to give."""
    setting = Path("/sys/kernel/mm/transparent_hugepage/enabled")
    if not setting.exists() or "[madvise]" not in setting.read_text():
        return False
    memory = mmap.mmap(-1, 4 * MEBIBYTE, mmap.MAP_PRIVATE)
    offset = -ctypes.addressof(ctypes.c_char.from_buffer(memory)) % (2 * MEBIBYTE)
    memory[offset] = 1
    try:
        memory.madvise(25, offset, 2 * MEBIBYTE)
    except OSError:
        return False
    return True


class TransfersCase(CudaCase):
    def setUp(self):
        super().setUp()
        self.use_cuda(pageable_mb_per_s=0)

    def staged(self, *words, start=fixer()):
        """Runs the scenario with the fix. Keeps what it said in self.said, and returns how often the fix acted."""
        log = self.folder / "log"
        log.write_text("")
        self.environment["BACKSTALL_LOG"] = str(log)
        self.said = said(self.run_command(start + cuda_scenario(*words)).stdout)
        self.assertEqual((self.counter("stale handles"), self.counter("invalidated captures")), (0, 0))
        return sum(map(int, re.findall(r"transfers: acted (\d+)", log.read_text())))

    def staged_with_same_output(self, *words):
        plain = said(self.run_command(cuda_scenario(*words)).stdout)
        acted = self.staged(*words)
        self.assertEqual(self.said, plain)
        return acted

    def assert_all_hold(self):
        self.assertEqual(set(self.said.values()), {1}, self.said)


class Forms(TransfersCase):
    def test_every_linear_form_is_staged_and_is_done_with_the_hosts_memory_when_it_returns(self):
        self.assertEqual(self.staged("copies_in_every_linear_form"), 12)
        self.assertEqual(self.said, {"equal": 6, "same context": 1})
        self.assertEqual(self.counter("pageable bytes"), 2 * (MEBIBYTE - 1))

    def test_staged_copies_are_recorded_as_the_programs_own(self):
        self.same_in_every_way(cuda_scenario("downloads_behind_work"))
        self.assertEqual(named(self.fixed["fixes"], "transfers")["acted"], 3)
        self.assertEqual(named(self.fixed["calls"], "cuMemcpyDtoHAsync")["count"], 3)

    def test_row_padding_is_never_written(self):
        # The chunks are rows, parts of a row, slices, and rows of a slice.
        for box in ((1001, 2500, 1), (1_100_000, 2, 1), (301, 100, 70), (1500, 700, 2)):
            with self.subTest(box):
                self.assertEqual(self.staged_with_same_output("copies_a_box", *box), 2)

    def test_pooled_memory_and_several_virtual_mappings_are_staged(self):
        self.assertEqual(self.staged("copies_with_pooled_and_virtual_memory"), 4)
        self.assert_all_hold()

    def test_managed_registered_and_mapped_memory_is_left_alone(self):
        self.assertEqual(self.staged("copies_with_memory_that_the_driver_knows"), 0)
        self.assert_all_hold()

    def test_invalid_calls_fail_as_they_would_and_change_nothing(self):
        self.assertEqual(self.staged_with_same_output("makes_invalid_copies"), 0)
        self.assertNotIn(0, self.said.values())


class Order(TransfersCase):
    def test_stream_order_and_the_legacy_streams_implicit_ordering_are_kept(self):
        self.assertEqual(self.staged("downloads_behind_work"), 3)
        self.assert_all_hold()

    def test_the_source_is_read_only_after_earlier_work(self):
        self.assertEqual(self.staged("uploads_what_a_host_function_fills"), 2)
        self.assert_all_hold()

    def test_an_upload_does_not_block_where_the_driver_does_not(self):
        self.use_cuda(staging_kb=8192)
        self.assertEqual(self.staged("uploads_behind_a_kernel_that_waits_for_the_host", 6144), 1)
        self.assertEqual(self.counter("pageable bytes"), 3 * 6 * MEBIBYTE)

    def test_an_upload_waits_once_the_driver_was_seen_to(self):
        self.use_cuda()
        self.assertEqual(self.staged("uploads_behind_kernels", 4, 100), 4)
        self.assert_all_hold()

    def test_a_wrong_belief_in_the_drivers_wait_does_not_hang(self):
        self.staged("uploads_as_the_driver_changes_its_ways")
        self.assert_all_hold()

    def test_neither_the_ring_nor_a_copy_waits_for_another_stream(self):
        self.assertEqual(self.staged("copies_beside_a_kernel_that_waits_for_the_host"), 3)
        self.assertEqual(self.counter("cuMemFreeHost"), 1)

    def test_a_stream_that_another_thread_fills_is_left_alone(self):
        self.staged("downloads_from_a_stream_that_another_thread_fills", start=fixer("transfers"))
        self.assertEqual(self.said, {"filled": 1})
        self.assertEqual(self.counter("pinned bytes"), 0)

    def test_an_earlier_asynchronous_error_comes_back_from_the_same_call(self):
        for copy in ("upload", "download"):
            self.assertEqual(self.staged_with_same_output("copies_after_a_failing_kernel", copy), 1)
            self.assertEqual(self.said, {"copy": 700, "next copy": 700})


class Process(TransfersCase):
    def test_copies_pass_through_while_any_capture_is_open(self):
        self.assertEqual(self.staged_with_same_output("copies_during_a_capture"), 0)

    def test_a_capture_may_begin_during_a_copy(self):
        self.staged("captures_beside_copies")
        self.assertEqual(self.said, {"equal": 8})

    def test_copies_pass_through_in_callbacks(self):
        self.staged("copies_in_a_host_function", start=fixer("transfers"))
        self.assertEqual(self.counter("calls in host functions"), 1)

    def test_contexts_can_be_destroyed_and_reset(self):
        self.assertEqual(self.staged("copies_in_contexts_that_end"), 12)
        self.assertEqual((self.said, self.counter("live pinned bytes")), ({"equal": 6}, 0))

    def test_threads_on_several_devices_keep_their_current_contexts(self):
        self.use_cuda(devices=2)
        self.assertGreater(self.staged("copies_on_several_threads"), 0)
        self.assertEqual(self.said, {"equal": 12})

    def test_devices_share_the_ring_and_another_devices_memory_is_left_alone(self):
        self.use_cuda(devices=2)
        self.assertEqual(self.staged("copies_on_two_devices"), 4)
        self.assert_all_hold()
        self.assertEqual(self.counter("peak pinned bytes"), 2 * MEBIBYTE)

    def test_a_forked_child_uses_nothing_of_its_parents(self):
        self.assertEqual(self.staged("copies_around_a_fork"), 4)
        self.assertEqual(self.said, {"before": 1, "child's status": 0, "after": 1})

    def test_the_copying_threads_do_not_keep_the_process_alive(self):
        self.staged("ends_its_main_thread_after_a_copy")
        self.assertGreater(self.counter("pinned bytes"), 0)

    def test_error_state_stays(self):
        self.assertGreater(self.staged_with_same_output("keeps_thread_state_over_copies"), 0)

    def test_no_mapping_is_split_and_only_a_whole_one_gets_huge_pages(self):
        self.assertEqual(self.staged("downloads_into_new_mappings"), 3)
        self.assertEqual([self.said.pop(f"{kind} prefers huge pages") for kind in ("part", "refused")], [0, 0])
        whole = self.said.pop("whole prefers huge pages")
        self.assert_all_hold()
        if can_collapse_on_advice():
            self.assertEqual(whole, 1)


class Gain(TransfersCase):
    def fixed(self, *words):
        """Runs the scenario with the fix left to decide, and returns the share of the bytes that were pageable."""
        self.staged("downloads_again_and_again", *words, start=[BACKSTALL, "fix", "--"])
        self.assertEqual(self.said, {"equal": words[0]})
        return self.counter("pageable bytes") / (words[0] * words[1] * MEBIBYTE)

    def test_it_stages_where_pinned_memory_is_faster(self):
        self.use_cuda(pageable_mb_per_s=100)
        self.assertLess(self.fixed(12, 4), 0.6)

    def test_a_small_copy_is_left_alone_however_slow_it_is(self):
        self.use_cuda(pageable_mb_per_s=100)
        self.assertEqual(self.fixed(4, 3), 1)

    def test_it_stays_off_where_staging_is_slower(self):
        self.use_cuda(pageable_mb_per_s=0, pinned_mb_per_s=100)
        self.assertGreater(self.fixed(12, 4), 1)

    def test_it_turns_itself_off_once_staging_has_become_slower(self):
        self.use_cuda(pageable_mb_per_s=200)
        self.staged("downloads_until_the_driver_copies", start=[BACKSTALL, "fix", "--"])
        self.assert_all_hold()

    def test_a_device_in_the_hosts_memory_is_left_alone(self):
        self.use_cuda(integrated=1)
        self.assertEqual(self.staged("downloads_again_and_again", 1, 2), 0)

    def test_the_driver_copies_if_it_refuses_the_ring_or_a_chunk(self):
        for refused in ({"pinned_limit_mb": 2}, {"fail_cuMemcpyDtoHAsync_v2": 2}, {"fail_cuEventCreate": 2}):
            self.use_cuda(**refused)
            self.staged("downloads_again_and_again", 2, 2)
            self.assertEqual((self.said, self.counter("pageable bytes")), ({"equal": 2}, 4 * MEBIBYTE))


if __name__ == "__main__":
    unittest.main()
