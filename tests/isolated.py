"""Runs a test program that is not in Python, without the user's home and settings: isolated.py PROGRAM [ARG...]"""

import subprocess
import sys
import tempfile

from support import environment_for_tests

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        status = subprocess.run(sys.argv[1:], env=environment_for_tests(home)).returncode
    sys.exit(f"{sys.argv[1]} was ended by signal {-status}" if status < 0 else status)
