"""A short run of differential.py."""

import os
import subprocess
import unittest
from pathlib import Path


class RandomPrograms(unittest.TestCase):
    def test_the_tiers_agree_with_dotnet(self) -> None:
        script = Path(__file__).parent.parent / "differential.py"
        done = subprocess.run([script, "--runtime", os.environ.get("CLIVM", "build/clivm"), "--count", "100"],
                              capture_output=True, text=True)
        self.assertEqual(done.stdout, "100 passed, 0 failed\n", done.stderr)
        self.assertEqual(done.returncode, 0)
