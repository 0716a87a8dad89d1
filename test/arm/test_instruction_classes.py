"""Which classes of instructions a program finds, by processor and by setting.

CLIVM is build/aarch64/run or build/armhf/run.
"""

from __future__ import annotations

from harness import CLIVM, CommandTest, built

ALL = {"AdvSimd", "Crc32", "Aes", "Sha1", "Sha256", "Dp", "Rdm", "Vector64"}


class InstructionClassesTest(CommandTest):
    def supported(self, **environment: str) -> set[str]:
        return set(self.succeed(CLIVM, built("arm/instruction_classes"), **environment).stdout.split())

    def test_by_processor_and_setting(self) -> None:
        if "AArch64" not in self.succeed(CLIVM, "--version").stdout:
            self.assertEqual(self.supported(), set())
            return
        self.assertEqual(self.supported(QEMU_CPU="cortex-a53"), ALL - {"Dp", "Rdm"})
        self.assertEqual(self.supported(QEMU_CPU="neoverse-n1", DOTNET_EnableHWIntrinsic="0"), set())
        for hidden in ({"Crc32", "Aes", "Dp"}, {"Aes", "Sha1", "Rdm"}, {"Sha256", "Dp", "Rdm"}):
            with self.subTest(hidden=hidden):
                settings = {f"DOTNET_EnableArm64{name}": "0" for name in hidden}
                self.assertEqual(self.supported(QEMU_CPU="neoverse-n1", **settings), ALL - hidden)
