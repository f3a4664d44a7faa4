"""Under `run`, each signal reaches the program once, and the shell sees the job stop and continue."""

import os
import pty
import signal
import sys
from pathlib import Path

from support import Case, shell, wait_until

LAST = signal.SIGRTMAX
# A program that prints the number of each signal that it receives, until the last one comes.
LISTENER = [sys.executable, "-c", """
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
print(0, flush=True)
while (number := signal.sigwait(signal.valid_signals())) != signal.SIGRTMAX:
    print(int(number), flush=True)"""]
CATCHABLE = sorted(signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP, LAST})


def state_of(pid):
    """The process's state letter in /proc, or X if the process is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except (FileNotFoundError, ProcessLookupError):
        return "X"


class SignalCase(Case):
    def start_job(self, command):
        """Starts a process group, as a shell would. Returns the launcher, and the program's first number."""
        run = self.start(self.recorder() + command, preexec_fn=os.setpgrp)
        return run, int(run.stdout.readline())


class Delivery(SignalCase):
    def assert_each_arrives_once(self, send):
        run, _ = self.start_job(LISTENER)
        for number in CATCHABLE:
            send(run.pid, number)
            self.assertEqual(int(run.stdout.readline()), number)
        os.kill(run.pid, LAST)
        self.assertEqual(run.stdout.read(), "")
        self.assertIn("Saved", run.communicate()[1])
        self.assertEqual(run.returncode, 0)

    def test_sent_to_the_launcher(self):
        self.assert_each_arrives_once(os.kill)

    def test_sent_to_the_group(self):
        self.assert_each_arrives_once(os.killpg)

    def test_one_that_ends_the_program_ends_the_launcher_after_it(self):
        for number in (signal.SIGALRM, signal.SIGXCPU, signal.SIGRTMIN + 3):
            with self.subTest(number):
                run, program = self.start_job(shell("ulimit -c 0; echo $$; exec sleep 600"))
                os.kill(run.pid, number)
                self.assertIn("Saved", run.communicate()[1])
                self.assertEqual((run.returncode, state_of(program)), (-number, "X"))

    def test_sigkill_leaves_no_orphan(self):
        run, program = self.start_job(shell("echo $$; exec sleep 600"))
        run.kill()
        run.communicate(timeout=90)
        wait_until(lambda: state_of(program) in "XZ")

    def test_the_program_inherits_masks_and_dispositions(self):
        def prepare():
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

        command = ["grep", "^Sig[BI]", "/proc/self/status"]
        plain = self.run_command(command, preexec_fn=prepare).stdout
        self.assertEqual(self.run_command(self.recorder() + command, preexec_fn=prepare).stdout, plain)


class JobControl(SignalCase):
    def assert_stops_by(self, run, number):
        wait_until(lambda: state_of(run.pid) == "T")
        self.assertEqual(os.WSTOPSIG(os.waitpid(run.pid, os.WUNTRACED)[1]), number)

    def test_a_program_that_stops_itself(self):
        for number in (signal.SIGSTOP, signal.SIGTSTP):
            for resume in (os.killpg, os.kill):
                with self.subTest((number, resume)):
                    run, _ = self.start_job(shell(f"echo $$; kill -{int(number)} $$; echo continued"))
                    self.assert_stops_by(run, number)
                    resume(run.pid, signal.SIGCONT)
                    self.assertEqual(run.stdout.read(), "continued\n")
                    run.communicate()
                    self.assertEqual(run.returncode, 0)

    def test_a_stop_from_outside(self):
        for send in (os.killpg, os.kill):
            with self.subTest(send):
                run, program = self.start_job(shell("echo $$; exec sleep 600"))
                send(run.pid, signal.SIGTSTP)
                self.assert_stops_by(run, signal.SIGTSTP)
                self.assertEqual(state_of(program), "T")
                send(run.pid, signal.SIGCONT)
                wait_until(lambda: state_of(program) != "T")
                run.terminate()
                run.communicate()
                self.assertEqual(run.returncode, -signal.SIGTERM)

    def test_keys_of_a_terminal_arrive_once(self):
        terminal, its_device = pty.openpty()
        self.addCleanup(os.close, terminal)
        run = self.start(["setsid", "--ctty", *self.recorder(), *LISTENER], stdin=its_device)
        os.close(its_device)
        run.stdout.readline()
        for key, number in ((b"\x03", signal.SIGINT), (b"\x1c", signal.SIGQUIT), (b"\x1a", signal.SIGTSTP)):
            os.write(terminal, key)
            self.assertEqual(int(run.stdout.readline()), number)
        os.kill(run.pid, LAST)
        self.assertEqual(run.stdout.read(), "")
        self.assertIn("Saved", run.communicate()[1])
