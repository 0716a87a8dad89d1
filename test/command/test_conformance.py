"""Tests the conformance runner itself, with shell commands standing in for a runtime."""

from __future__ import annotations

import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

RUNNER = Path(__file__).parent.parent / "conformance.py"
SOURCE = 'System.Console.WriteLine("hello");\n'


class ConformanceTest(unittest.TestCase):
    def setUp(self) -> None:
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.area = self.root / "area"
        self.area.mkdir()
        (self.area / "hello.cs").write_text(SOURCE)
        (self.area / "hello.out").write_text("hello\n")

    def expect(self, script: str, status: int, text: str, *options: str) -> None:
        """Runs the runner on a runtime that is the shell script `script`."""
        done = subprocess.run([sys.executable, RUNNER, "--runtime", shlex.join(["sh", "-c", script]), *options,
                               self.area], capture_output=True, text=True, cwd=self.root)
        self.assertIn(text, done.stdout + done.stderr)
        self.assertEqual(done.returncode, status)

    def test_equal_output_passes(self) -> None:
        self.expect("echo hello", 0, "1 passed, 0 failed\n")

    def test_other_output_fails_with_a_difference(self) -> None:
        self.expect("echo bye", 1, "-hello\n    +bye\n0 passed, 1 failed\n")

    def test_a_signal_counts_as_in_a_shell(self) -> None:
        self.expect("echo hello; kill -TERM $$", 1, "exit status 143, expected 0")

    def test_the_time_limit_ends_the_program_and_its_children(self) -> None:
        self.expect("sleep 600 & sleep 600", 1, "no end within", "--timeout=0.2")

    def test_directives_reach_the_program(self) -> None:
        (self.area / "hello.cs").write_text("// args: 'a b'\n// env: K=hello\n// exit: 3\n// stderr: a b\n" + SOURCE)
        self.expect('echo $K; echo "$1" >&2; exit 3', 0, "1 passed")
        self.expect("echo $K; exit 3", 1, "standard error lacks 'a b'")

    def test_a_compile_error_is_a_failure(self) -> None:
        (self.area / "hello.cs").write_text("not C#")
        self.expect("echo hello", 1, "does not compile")

    def test_dotnet_supplies_the_expected_output(self) -> None:
        (self.area / "hello.out").unlink()
        self.expect("echo hello", 1, "hello.out is missing")
        self.expect("echo hello", 0, "1 passed", "--oracle")
        self.expect("echo bye", 1, "output differs", "--record")
        self.assertEqual((self.area / "hello.out").read_text(), "hello\n")

    def test_a_known_failure_is_counted_and_tolerated(self) -> None:
        (self.root / "known").write_text("# comment\narea/hello: not yet\n")
        self.expect("exit 1", 0, "0 passed, 1 failed", "--known-failures=known", "--tap=tap")
        self.assertIn("not ok 1 - area/hello # TODO not yet\n", (self.root / "tap").read_text())

    def test_reports_hold_any_output_as_text(self) -> None:
        self.expect(r"printf '<a>&\001\377\nok 2\n'", 1, "1 failed", "--tap=tap", "--junit=xml")
        tests = [line for line in (self.root / "tap").read_text().splitlines() if not line.startswith("#")]
        self.assertEqual(tests, ["TAP version 13", "1..1", "not ok 1 - area/hello"])
        suite = ElementTree.parse(self.root / "xml").getroot()
        self.assertEqual((suite.get("tests"), suite.get("failures")), ("1", "1"))
        self.assertIn("<a>&", suite.findtext("testcase/failure", ""))
