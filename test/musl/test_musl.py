"""What depends on the C library: assets, Microsoft's host for musl under --with, and the tarball.

CLIVM is build/musl/run. Its .NET root has the host's files, and the templates of apphosts.
"""

from __future__ import annotations

import json
import shutil
import subprocess
import time
from pathlib import Path

import test_apphost
import test_with
import toolchain
from harness import CHECKOUT, CLIVM, built

ROOT = CLIVM.parent / "dotnet"
CORE = next((ROOT / test_with.CORE).iterdir())
TEMPLATES = ROOT / "templates"
DEBIAN_LIBRARIES = {"LD_LIBRARY_PATH": str(CLIVM.parent / "debian/shared"), "LD_PRELOAD": "libglibc-extras.so"}

setUpModule = test_apphost.setUpModule


class Musl(test_with.StandInTest):
    def make_from(self, template: str, *bundling: str | Path) -> None:
        self.succeed(toolchain.dotnet(), test_apphost.maker, TEMPLATES / template, self.app, "embedded.dll", *bundling)

    def test_assets_for_musl_come_before_those_for_linux(self) -> None:
        probe = self.build("probe")
        for present in ["linux-x64"], ["linux-x64", "linux-musl"], ["linux-musl-x64", "linux-x64", "linux-musl"]:
            assets = {f"runtimes/{rid}/embedded.dll": {"rid": rid, "assetType": "runtime"} for rid in present}
            for path in assets:
                self.build("embedded", str(Path(path).parent))
            probe.with_suffix(".deps.json").write_text(json.dumps({
                "runtimeTarget": {"name": "t"},
                "targets": {"t": {"probe/1": {"runtime": {"probe.dll": {}}}, "p/1": {"runtimeTargets": assets}}},
                "libraries": {"probe/1": {"type": "project"}, "p/1": {"type": "package"}}}))
            done = self.succeed(CLIVM, probe, "property:RUNTIME_IDENTIFIER", "assembly:embedded")
            best = max(present, key=len)
            self.assertEqual(done.stdout.split(), ["linux-musl-x64", f"{self.folder}/runtimes/{best}/embedded.dll"])

    def test_a_class_library_for_glibc_is_refused(self) -> None:
        for_glibc = f"--class-library={toolchain.dotnet_root()}"
        self.assert_refused(self.execute(CLIVM, for_glibc, self.assembly), 125, "linux-musl-x64")
        self.assert_refused(self.execute(CLIVM, for_glibc, "--copy-library=copy"), 125, "linux-musl-x64")

    def test_it_needs_nothing_but_musl(self) -> None:
        self.assert_ran(self.execute(CLIVM.parent / "clivm", self.assembly))
        self.succeed(CLIVM, "--pack=packed", self.assembly)
        self.assert_ran(self.execute("./packed"))

    def test_the_launcher(self) -> None:
        socket = self.folder / "socket"
        launcher = self.enterContext(subprocess.Popen([CLIVM, f"--serve={socket}"]))
        self.addCleanup(launcher.terminate)
        while not socket.exists() and launcher.poll() is None:
            time.sleep(0.05)
        self.assert_ran(self.execute(CLIVM, f"--connect={socket}", self.assembly))

    def test_an_apphost_below_a_shell(self) -> None:
        self.make_from("apphost")
        self.assert_ran(self.execute(self.app, DOTNET_ROOT=str(ROOT), **DEBIAN_LIBRARIES),
                        "CoreCLR False\nexit handler\n")
        self.assert_ran(self.execute(CLIVM, test_with.LIMIT, "--with", "sh", "-c", "./MyApp; exit $?"),
                        test_with.LIMITED)
        self.assert_ran(self.execute(CLIVM, self.app))

    def test_a_single_file_with_coreclr_linked_in(self) -> None:
        out = self.build("embedded", "out").parent
        self.fill_self_contained(out, CORE, ".dll")
        self.make_from("singlefilehost", "None", out)
        self.assembly.unlink()
        self.assert_ran(self.run_with(self.app, "echo", "a b"), "clivm False\na b\nexit handler\n")

    def test_embedding(self) -> None:
        self.succeed("musl-gcc", f"-I{TEMPLATES}", "-o", "host", CHECKOUT / "test/command/embedding_host.c")
        [hostfxr] = ROOT.glob("host/fxr/*/libhostfxr.so")
        done = self.run_with("./host", hostfxr, self.assembly.with_suffix(".runtimeconfig.json"), self.assembly)
        self.assertEqual((done.returncode, done.stdout), (42, test_with.Embedding.EXPECTED), done.stderr)

    def test_the_tarball_runs_where_it_is_unpacked(self) -> None:
        self.succeed("make", "-C", CHECKOUT, "VARIANT=musl", "CONFIG=build/musl/config.mk", "tarball-files")
        self.succeed("tar", "-xf", CHECKOUT / f"build/clivm-{self.version}-linux-musl-x64.tar.gz")
        clivm = shutil.move(self.folder / f"clivm-{self.version}-linux-musl-x64", self.folder / "moved") / "bin/clivm"
        report = json.loads(self.succeed(clivm, "--jit-stats=json", built("bench/startup/hello")).stderr)
        self.assertGreater(report["image_methods"], 0)
        self.make_from("apphost")
        self.assert_ran(self.execute(clivm, "--with", self.app, DOTNET_ROOT=str(ROOT), **DEBIAN_LIBRARIES))
