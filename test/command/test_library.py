"""What clivm knows of the class library agrees with the one that is installed. test/net11 has the other tests."""

import toolchain
from harness import CLIVM, CommandTest


class Library(CommandTest):
    def test_imports_members_and_intrinsics_agree(self) -> None:
        done = self.succeed(CLIVM, f"--check-library={toolchain.newest('shared/Microsoft.NETCore.App/10.*')}")
        self.assertRegex(done.stdout, r"\A0 differences")
