"""Checks the example pixel-buffer on a driver whose thread spins after each acquire."""

from windows.support import Case, example, ids, named

RUN_SERIAL = True


class PixelBuffer(Case):
    def test_the_thread_that_an_acquire_wakes_is_named(self):
        self.use_driver("gpu,gl")
        # This run also fills the kernel cache. A busy driver thread is not reported while the program compiles.
        self.assertNotIn("driver-thread-spin", ids(self.record(example("pixel-buffer") + ["30", "64", "64"])))
        self.use_driver("gpu,gl-thread")
        report = self.record(example("pixel-buffer") + ["120", "64", "64"])
        # The thread spins for two seconds, but yields its core to whatever else wants it.
        if named(report["threads"], "test-gl-spinner")["cpu_s"] < 1.5 and "driver-thread-spin" not in ids(report):
            self.skipTest("the machine is too busy for the driver's thread to burn a core")
        evidence = self.finding(report, "driver-thread-spin")["evidence"]
        self.assertEqual((evidence["name"], evidence["woken_by"]), ("test-gl-spinner", "clEnqueueAcquireGLObjects"))
