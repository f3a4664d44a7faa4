"""For `make configurations`: a build without its optional parts works, and says what it lacks."""

from support import BACKSTALL, Case, example


class MissingParts(Case):
    def assert_refused(self, words, option):
        errors = self.run_command([BACKSTALL, *words, "--", "true"], status=2).stderr
        self.assertRegex(errors, f"^backstall: .*this build has no .*-D{option}=ON\n$")

    def test_sharing_is_refused(self):
        self.assert_refused(["fix", "--with", "sharing"], "BACKSTALL_GL_SHARING")
        self.assert_refused(["run", "--fix=sharing"], "BACKSTALL_GL_SHARING")

    def test_channels_are_refused(self):
        self.assert_refused(["run", "--channels"], "BACKSTALL_FPGA")

    def test_a_program_is_recorded_with_the_usual_fixes(self):
        self.environment["EXAMPLE_ROUNDS"] = "2"
        errors = self.run_command([BACKSTALL, "run", "--fix", "--", *example("spin-wait-wasteful")]).stderr
        self.assertIn("Saved", errors)
