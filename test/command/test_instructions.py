"""The classes of x86 instructions. Estimates differ between processors, so dotnet's output is made on the spot."""

import platform
import unittest
from pathlib import Path

import toolchain
from harness import CLIVM, CommandTest, built


@unittest.skipUnless(platform.machine() == "x86_64" and " avx " in Path("/proc/cpuinfo").read_text(), "needs AVX")
class InstructionTest(CommandTest):
    def test_every_method_agrees_with_dotnet(self) -> None:
        program = built("command/x86_instructions")
        expected = self.succeed(toolchain.dotnet(), program).stdout.splitlines()
        self.assertGreater(len(expected), 600)
        for tier in "baseline", "optimized":
            with self.subTest(tier):
                found = self.succeed(CLIVM, f"--tier={tier}", program).stdout.splitlines()
                self.assertEqual(sorted(set(expected) - set(found)), [])
