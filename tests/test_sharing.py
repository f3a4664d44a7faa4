"""The fix `sharing`, doctor's verdict on hand-overs, and the examples that share."""

import json

from support import BACKSTALL, TESTS, Case, example, named, needs

FIXED = [BACKSTALL, "fix", "--with", "sharing", "--"]
CONTENTS = ["formats", "targets", "large_textures", "renderbuffers", "buffers", "views", "write_only_keeps_the_rest"]
ORDER = ["needs_no_finish", "gl_may_overwrite_after_a_read", "acquire_event_follows_gl", "opencl_on_another_thread",
         "fence_events", "gl_state_stays", "waits_after_each_release"]
NEVER_BLOCKS = ["behind_a_user_event", "other_queues_go_on", "out_of_order", "released_in_a_callback",
                "a_callback_drops_everything", "a_failed_user_event"]
QUERIES = ["extensions", "contexts", "object_queries", "object_errors", "hand_over_errors"]


def checks(*names, api="gl"):
    return [str(TESTS / "sharing-checks"), api, *names]


@needs("BACKSTALL_GL_SHARING")
class SharingCase(Case):
    def setUp(self):
        super().setUp()
        self.environment |= {"EXAMPLE_STEPS_PER_MS": "500000", "LIBGL_ALWAYS_SOFTWARE": "1", "EXAMPLE_DEVICE": "cpu"}

    def use_gpu(self, behaviours):
        self.use_driver("gpu," + behaviours)
        del self.environment["EXAMPLE_DEVICE"]

    def state(self, command):
        return named(self.record(command, "--fix=sharing")["fixes"], "sharing")


class Fix(SharingCase):
    def test_pocl_does_not_share_by_itself(self):
        for command in checks("formats"), example("pixel-buffer"):
            self.assert_one_line(self.run_command(command, 1), "lacks cl_khr_gl_sharing")

    def test_contents_are_copied_both_ways(self):
        for api in ("gl", "gles"):
            self.run_command(FIXED + checks(*CONTENTS, api=api))

    def test_copy_shaders(self):
        for api in ("gl", "gles"):
            self.run_command([str(TESTS / "copy-shader-checks"), api])

    def test_order_with_gl(self):
        for api in ("gl", "gles"):
            self.run_command(FIXED + checks(*ORDER, api=api))

    def test_it_blocks_nowhere_behind_user_events_or_in_callbacks(self):
        self.run_command(FIXED + checks(*NEVER_BLOCKS))

    def test_queries_and_errors(self):
        self.run_command(FIXED + checks(*QUERIES))

    def test_lifetimes(self):
        self.run_command(FIXED + checks("deleted_while_acquired", "nothing_piles_up", "exits_while_acquired"))
        self.run_command(FIXED + checks("shares_in_an_exit_handler"))

    def test_glx(self):
        self.start_display()
        self.run_command(FIXED + checks("targets", "buffers", *ORDER, "contexts"))
        self.run_command(FIXED + checks("targets", "needs_no_finish", "display_closes_first", api="gles"))

    def test_recorded_beside_every_other_fix_on_a_gpu_that_refuses(self):
        self.use_gpu("gl-refused,spin,release")
        command = checks("buffers", "views", *ORDER, *NEVER_BLOCKS, "extensions", "object_queries")
        report = self.record(command, "--fix=waits,transfers,releases,pool,sharing")
        self.assertGreater(named(report["calls"], "clEnqueueAcquireGLObjects")["count"], 20)
        # The recorder sees what the program sees, and none of the fix's own commands.
        self.assertNotIn("clEnqueueMapBuffer", [call["name"] for call in report["calls"]])

    def test_failing_commands_outlive_the_call_that_fails_them(self):
        """The GL worker's release of an event races with PoCL's use of it, so the check runs many times."""
        self.use_gpu("gl-refused,spin,release")
        report = self.record(checks(*["a_failed_user_event"] * 40), "--fix=waits,transfers,releases,pool,sharing")
        self.assertEqual(named(report["calls"], "clSetUserEventStatus")["count"], 40)

    def test_only_what_commands_use_is_copied(self):
        """The context counts as one action, and so does each copy."""
        state = self.state(checks("three_copies"))
        self.assertEqual(state["acted"], 1 + 3)
        self.assertIn("through the host", state["stood_aside_because"])
        self.assertEqual(self.state(checks("four_copies"))["acted"], 1 + 4)

    def test_a_working_native_path_is_left_alone(self):
        for behaviours in ("gl", "gl,gl-unlisted"):
            self.environment["EXAMPLE_DEVICE"] = "cpu"
            self.use_gpu(behaviours)
            state = self.state(example("shared-textures") + ["improved", "2", "32", "32"])
            self.assertEqual(state["acted"], 0)
            self.assertIn("by itself", state["stood_aside_because"])

    def test_a_gpu_that_takes_the_properties_and_does_not_share(self):
        self.use_gpu("spin")
        self.run_command(FIXED + checks("buffers"))


class Examples(SharingCase):
    def test_every_variant_of_the_textures_computes_the_same(self):
        program = FIXED + example("shared-textures")
        dye = [json.loads(self.run_command(program + [variant, "6", "96", "64"]).stdout)["dye"]
               for variant in ("improved", "one-by-one", "unused")]
        self.assertGreater(dye[0], 10)
        self.assertEqual(dye, [dye[0]] * 3)

    def test_the_window_shows_the_picture_that_is_drawn_headless(self):
        def picture():
            self.run_command(FIXED + example("pixel-buffer") + ["3", "96", "64", "last.ppm"])
            return (self.folder / "last.ppm").read_bytes()

        headless = picture()
        self.assertGreater(len(set(headless)), 40)
        self.start_display()
        self.assertEqual(picture(), headless)


class Doctor(SharingCase):
    def examine(self):
        result = json.loads(self.run_command([BACKSTALL, "doctor", "--format", "json"]).stdout)
        return result["devices"][0]["gl_sharing"]

    def test_a_tick_under_glx(self):
        self.start_display()
        self.use_gpu("gl-tick")
        sharing = self.examine()
        self.assertEqual((sharing["window_system"], sharing["native"], sharing["cost"]), ("GLX", True, "tick"))
        self.assertGreaterEqual(min(sample["wall_s"] for sample in sharing["hand_overs"]), 0.016)

    def test_a_copy(self):
        self.use_gpu("gl-copy,gl-queued")
        self.assertIn("a hand-over under EGL is a copy", self.run_command([BACKSTALL, "doctor"]).stdout)

    def test_nothing_much(self):
        self.use_gpu("gl")
        self.assertEqual(self.examine()["cost"], "nothing-much")

    def test_refused_and_provided(self):
        sharing = self.examine()
        self.assertEqual((sharing["native"], sharing["cost"], sharing["fix_provides"]), (False, None, True))
        self.assertEqual(sharing["provided_hand_overs"][-1]["bytes"], 2 * 1600 * 1200 * 16)

    def test_no_gl(self):
        self.assertNotRegex(self.run_command(["ldd", BACKSTALL]).stdout, "GL|X11|vulkan")
        self.use_gpu("gl")
        self.environment["__EGL_VENDOR_LIBRARY_FILENAMES"] = str(self.folder / "none.json")
        self.assertIn("there is no OpenGL here", self.run_command([BACKSTALL, "doctor"]).stdout)
