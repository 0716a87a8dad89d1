"""The classes of x86 instructions. Estimates differ between processors, so dotnet's output is made on the spot."""

import platform
import unittest
from pathlib import Path

import toolchain
from harness import CLIVM, CommandTest, built


@unittest.skipUnless(platform.machine() == "x86_64" and " avx2 " in Path("/proc/cpuinfo").read_text(), "needs AVX2")
class InstructionTest(CommandTest):
    def compare(self, least_count: int, *arguments: str, **environment: str) -> None:
        program = built("command/x86_instructions")
        expected = self.succeed(toolchain.dotnet(), program, *arguments, **environment).stdout.splitlines()
        self.assertGreater(len(expected), least_count)
        for tier in "baseline", "optimized":
            with self.subTest(tier):
                found = self.succeed(CLIVM, f"--tier={tier}", program, *arguments, **environment).stdout.splitlines()
                self.assertEqual(sorted(set(expected) - set(found)), [])

    def test_every_instruction_agrees_with_dotnet(self) -> None:
        self.compare(1300)

    def test_every_portable_method_agrees_with_dotnet(self) -> None:
        self.compare(4000, "portable")

    def test_settings_hide_instruction_sets(self) -> None:
        """With the library's image at hand, which was made with none hidden."""
        program = built("command/instruction_sets")
        # These classes need wide vectors on clivm.
        for setting, also_hidden in [
                ("DOTNET_EnableHWIntrinsic=0", ""), ("DOTNET_EnableSSE42=0", ""), ("DOTNET_EnableAVX=0", ""),
                ("COMPlus_EnableAVX2=0", "Avx"), ("DOTNET_EnableAES=0", ""), ("DOTNET_EnableAVX2=false", ""),
                ("DOTNET_EnableBMI2=0", ""), ("DOTNET_EnableAVX=1 COMPlus_EnableAVX=0", ""),
                ("DOTNET_PreferredVectorBitWidth=128", "Avx Avx2 Fma"),
                ("DOTNET_MaxVectorTBitWidth=128", "Vector256 Avx Avx2 Fma")]:
            environment = dict(word.split("=") for word in setting.split())
            expected = self.succeed(toolchain.dotnet(), program, **environment).stdout.split()
            for tier in "auto", "optimized":
                with self.subTest(setting, tier=tier):
                    self.assertEqual(self.succeed(CLIVM, f"--tier={tier}", program, **environment).stdout.split(),
                                     [word for word in expected if word not in also_hidden.split()])

    def test_portable_methods_agree_without_avx(self) -> None:
        self.compare(4000, "portable", DOTNET_EnableAVX="0", GLIBC_TUNABLES="glibc.cpu.hwcaps=-AVX")
