"""What the tests of the clivm command share. CLIVM names the binary."""

from __future__ import annotations

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import toolchain

CHECKOUT = Path(__file__).resolve().parents[2]
CLIVM = Path(os.environ.get("CLIVM", CHECKOUT / "build/clivm")).resolve()
TIMEOUT_SECONDS = 300

Completed = subprocess.CompletedProcess[str]


def built(program: str) -> Path:
    """The assembly of a program under test/, such as `bench/startup/hello`."""
    return toolchain.Program(CHECKOUT / "test" / f"{program}.cs").build()


def output_of(program: str) -> str:
    return (CHECKOUT / "test" / f"{program}.out").read_text()


class CommandTest(unittest.TestCase):
    """Each test runs its commands in an empty folder of its own."""

    def setUp(self) -> None:
        # The process that fills a cache may still be writing there when the test ends.
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))

    def execute(self, *command: str | Path, **environment: str) -> Completed:
        return subprocess.run(command, capture_output=True, text=True, cwd=self.folder, timeout=TIMEOUT_SECONDS,
                              stdin=subprocess.DEVNULL, env=os.environ | toolchain.ENVIRONMENT | environment)

    def succeed(self, *command: str | Path, **environment: str) -> Completed:
        done = self.execute(*command, **environment)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done

    def assert_refused(self, done: Completed, status: int, named: str) -> None:
        """clivm's own errors are one line, which names the culprit."""
        self.assertEqual((done.returncode, done.stdout), (status, ""), done.stderr)
        self.assertRegex(done.stderr, r"\Aclivm: .*\n\Z")
        self.assertIn(named, done.stderr)
