"""A program runs on ARM from the library's image, through the launcher, and packed.

CLIVM is build/aarch64/run or build/armhf/run, and EMULATOR the qemu that it starts.
"""

from __future__ import annotations

import json
import os
import subprocess
import time
from pathlib import Path

import toolchain
from harness import CHECKOUT, CLIVM, CommandTest, built, output_of

NAME = "bench/startup/cli_tool"
PROGRAM = toolchain.Program(CHECKOUT / "test" / f"{NAME}.cs")


class DeploymentTest(CommandTest):
    def run_program(self, *command: str | Path, **environment: str) -> str:
        """Returns its standard error."""
        done = self.succeed(*command, *PROGRAM.words("args"), **environment)
        self.assertEqual(done.stdout, output_of(NAME))
        return done.stderr

    def test_from_an_image(self) -> None:
        report = json.loads(self.run_program(CLIVM, "--jit-stats=json", built(NAME)))
        self.assertGreater(report["image_methods"], report["baseline"]["methods"])

    def test_through_the_launcher(self) -> None:
        socket = self.folder / "socket"
        launcher = self.enterContext(subprocess.Popen([CLIVM, f"--serve={socket}"]))
        self.addCleanup(launcher.terminate)
        while not socket.exists() and launcher.poll() is None:
            time.sleep(0.05)
        # A client that ran the program itself would say so.
        self.assertEqual(self.run_program(CLIVM, f"--connect={socket}", built(NAME)), "")

    def test_packed(self) -> None:
        self.succeed(CLIVM, "--pack=packed", built(NAME))
        older_shims = os.pathsep.join({str(shim.parent) for shim in CLIVM.parent.glob("dotnet/*/*/*/libLegacy*")})
        self.run_program(os.environ["EMULATOR"], "packed", LD_LIBRARY_PATH=older_shims)
