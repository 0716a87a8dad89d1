"""The hosts of .NET 11 on libcoreclr.so: apphosts, bundles, roots and embedding, with programs that roll forward."""

from __future__ import annotations

import shutil

import net11
import test_with
import toolchain
from harness import CHECKOUT, CLIVM

setUpModule = test_with.setUpModule


class OnEleven(test_with.StandInTest):
    def setUp(self) -> None:
        super().setUp()
        self.installation = {"DOTNET_ROOT": str(net11.root()), "DOTNET_ROLL_FORWARD": "Major"}

    def test_a_single_file_program(self) -> None:
        self.bundle(self.build("embedded", "out"))
        self.assembly.unlink()
        self.assert_ran(self.run_with(self.app))

    def test_embedding(self) -> None:
        headers = toolchain.newest("packs/Microsoft.NETCore.App.Host.*/10.*/runtimes/*/native")
        self.succeed("cc", "-pthread", f"-I{headers}", "-o", "host", CHECKOUT / "test/command/embedding_host.c")
        [hostfxr] = net11.root().glob("host/fxr/*/libhostfxr.so")
        done = self.run_with("./host", hostfxr, self.assembly.with_suffix(".runtimeconfig.json"), self.assembly)
        self.assertEqual((done.returncode, done.stdout), (42, test_with.Embedding.EXPECTED), done.stderr)

    def test_one_root_serves_both_versions(self) -> None:
        both = self.folder / "both"
        shutil.copytree(net11.root() / "host", both / "host")
        shutil.copy(toolchain.dotnet(), both)
        (both / test_with.CORE).mkdir(parents=True)
        folders = test_with.core_folder(), net11.root() / test_with.CORE / toolchain.NET11_VERSION
        for folder in folders:
            (both / test_with.CORE / folder.name).symlink_to(folder)
        self.succeed(CLIVM, f"--class-library={both}", "--make-root=root")
        self.make(self.build("probe").name)
        for policy, folder in zip(["Minor", "LatestMajor"], folders):
            done = self.succeed(self.app, "property:Clivm.Version", "assembly:System.Linq",
                                DOTNET_ROOT=str(self.folder / "root"), DOTNET_ROLL_FORWARD=policy)
            self.assertEqual(done.stderr, "")
            self.assertRegex(done.stdout, rf"\A{self.version}\n.*/{folder.name}/System.Linq.dll\n\Z")
