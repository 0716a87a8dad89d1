"""A program runs on ARM from the library's image, through the launcher, packed, and embedded.

CLIVM is build/aarch64/run or build/armhf/run, and EMULATOR the qemu that it starts.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import time
import unittest
from pathlib import Path

import armhf_library
import test_with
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

    @unittest.skipUnless((CLIVM.parent / "libcoreclr.so").exists(), "ARMv7 has no libcoreclr.so")
    def test_embedded_through_microsofts_host(self) -> None:
        name, version = armhf_library.PACK + "linux-arm64", armhf_library.VERSION
        native = armhf_library.restore([(name, version)], self.folder) / name / version / "runtimes/linux-arm64/native"
        core, resolver = self.folder / test_with.CORE / version, self.folder / "host/fxr" / version
        shutil.copytree(CLIVM.parent / "dotnet" / test_with.CORE / version, core, copy_function=os.symlink)
        resolver.mkdir(parents=True)
        shutil.copy(native / "libhostfxr.so", resolver)
        for library in "libhostpolicy.so", "libcoreclr.so":
            shutil.copy(native / library, core)
        headers = toolchain.newest("packs/Microsoft.NETCore.App.Host.*/10.*/runtimes/*/native")
        self.succeed(os.environ["CC"], "-pthread", f"-I{headers}", CHECKOUT / "test/command/embedding_host.c")
        assembly = built("command/embedded")
        done = self.execute(os.environ["EMULATOR"], "-E", f"LD_AUDIT={CLIVM.parent}/libclivm-redirect.so", "a.out",
                            resolver / "libhostfxr.so", assembly.with_suffix(".runtimeconfig.json"), assembly,
                            DOTNET_GCHeapHardLimit="10000000")  # qemu is slow to reserve a large heap
        self.assertEqual((done.returncode, done.stdout), (42, test_with.Embedding.EXPECTED), done.stderr)
