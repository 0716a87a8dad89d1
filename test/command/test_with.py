"""--with, --make-root and embedding: programs that Microsoft's hosts start, on libcoreclr.so.

test/sdk has the slower tests, of the SDK's commands.
"""

from __future__ import annotations

import json
import os
import shutil
import unittest
from pathlib import Path

import test_apphost
import toolchain
from harness import CHECKOUT, CLIVM, Completed

CORE = "shared/Microsoft.NETCore.App"
LIMIT = "--heap-limit=200m"  # embedded.cs prints whether this has reached it
ON_CLIVM = "clivm False\nexit handler\n"
LIMITED = "clivm True\nexit handler\n"


def setUpModule() -> None:
    if not (CLIVM.parent / "libcoreclr.so").exists():
        raise unittest.SkipTest("this variant has no libcoreclr.so")
    test_apphost.setUpModule()


def core_folder() -> Path:
    return toolchain.newest(f"{CORE}/10.*")


def hostfxr() -> Path:
    return toolchain.newest("host/fxr/*/libhostfxr.so")


class StandInTest(test_apphost.ApphostTest):
    def setUp(self) -> None:
        super().setUp()
        self.assembly = self.build("embedded")
        self.installation = {"DOTNET_ROOT": str(toolchain.dotnet_root())}

    def assert_ran(self, done: Completed, output: str = ON_CLIVM) -> None:
        self.assertEqual((done.returncode, done.stdout, done.stderr), (7, output, ""))

    def run_with(self, *command: str | Path, **environment: str) -> Completed:
        return self.execute(CLIVM, "--with", *command, **self.installation | self.cache | environment)

    def fill_self_contained(self, folder: Path, core: Path, *suffixes: str) -> None:
        for file in core.iterdir():
            if file.suffix in suffixes:
                shutil.copy(file, folder)
        shutil.copy(core / "Microsoft.NETCore.App.deps.json", folder / "embedded.deps.json")
        included = [{"name": "Microsoft.NETCore.App", "version": core.name}]
        (folder / "embedded.runtimeconfig.json").write_text(
            json.dumps({"runtimeOptions": {"includedFrameworks": included}}))


class With(StandInTest):
    def test_dotnet_runs_the_program_on_clivm(self) -> None:
        self.assert_ran(self.execute(toolchain.dotnet(), self.assembly), "CoreCLR False\nexit handler\n")
        self.assert_ran(self.run_with(toolchain.dotnet(), self.assembly))
        self.assert_ran(self.run_with(toolchain.dotnet(), "exec", self.assembly))

    def test_an_apphost_below_a_shell(self) -> None:
        self.make(self.assembly.name)
        self.assert_ran(self.run_with("sh", "-c", "./MyApp; exit $?"))

    def test_options_reach_every_process(self) -> None:
        self.make(self.assembly.name)
        done = self.execute(CLIVM, LIMIT, "--with", toolchain.dotnet(), self.assembly, self.app, **self.installation)
        self.assert_ran(done, "clivm True\n" + LIMITED + "exit handler\n")
        self.assert_ran(self.run_with(self.app, CLIVM_OPTIONS=LIMIT), LIMITED)

    def test_processes_share_the_report_and_the_library_image(self) -> None:
        (self.folder / "a\\ b").write_text("from an earlier run\n")
        self.execute(CLIVM, "--jit-stats=json", "--report=a\\ b", "--with", "sh", "-c",
                     'cd /; "$0" "$1" "$0" "$1"', toolchain.dotnet(), self.assembly)
        reports = [json.loads(line) for line in (self.folder / "a\\ b").read_text().splitlines()]
        self.assertEqual([report["image_methods"] > 0 for report in reports], [True, True])

    def test_the_program_sees_what_it_does_on_dotnet(self) -> None:
        probe = self.build("probe")
        questions = ["path", "first", "assembly:System.Linq", "property:Text", "property:TRUSTED_PLATFORM_ASSEMBLIES"]
        on_clivm = self.run_with(toolchain.dotnet(), probe, *questions).stdout
        self.assertEqual(on_clivm, self.succeed(toolchain.dotnet(), probe, *questions).stdout)

    def test_a_single_file_program(self) -> None:
        for options in "None", "BundleAllContent":
            with self.subTest(options):
                self.bundle(self.build("embedded", "out"), options)
                self.assembly.unlink(missing_ok=True)
                self.assert_ran(self.run_with(self.app, DOTNET_BUNDLE_EXTRACT_BASE_DIR=str(self.folder / "extracted")))

    def test_a_self_contained_program_leaves_its_coreclr_unused(self) -> None:
        self.make(self.assembly.name)
        self.fill_self_contained(self.folder, core_folder(), ".dll", ".so")
        shutil.copy(hostfxr(), self.folder)
        self.assert_ran(self.execute(self.app), "CoreCLR False\nexit handler\n")
        self.assert_ran(self.run_with(self.app))

    def test_a_single_file_with_coreclr_linked_in(self) -> None:
        out = self.build("embedded", "out").parent
        self.fill_self_contained(out, core_folder(), ".dll")
        template = toolchain.newest("packs/Microsoft.NETCore.App.Host.*/10.*/runtimes/*/native/singlefilehost")
        self.succeed(toolchain.dotnet(), test_apphost.maker, template, self.app, "embedded.dll", "None", out)
        self.assembly.unlink()
        self.assert_ran(self.execute(self.app), "CoreCLR False\nexit handler\n")
        self.assert_ran(self.run_with(self.app, "echo", "a b"), "clivm False\na b\nexit handler\n")

    def test_an_unusable_class_library_is_refused(self) -> None:
        self.make(self.assembly.name)
        self.fill_self_contained(self.folder, core_folder(), ".dll", ".so")
        shutil.copy(hostfxr(), self.folder)
        shutil.copy(self.assembly, self.folder / "System.Private.CoreLib.dll")
        done = self.run_with(self.app)
        self.assertEqual(done.stdout, "")
        self.assertRegex(done.stderr, r"\Aclivm: .*System.Private.CoreLib.dll: holds another assembly")

    def test_build_servers_differ_by_options(self) -> None:
        command = ["--with", "sh", "-c", "echo $MSBUILDNODEHANDSHAKESALT"]
        names = [self.succeed(CLIVM, option, *command).stdout for option in ("--tier=auto", "--tier=auto", LIMIT)]
        self.assertRegex(names[0], r"clivm-\w+")
        self.assertEqual(names[0], names[1])
        self.assertNotEqual(names[0], names[2])

    def test_refusals(self) -> None:
        self.assert_refused(self.execute(CLIVM, "--with"), 125, "no command")
        self.assert_refused(self.run_with("dotnet", "test", PATH=str(self.folder)), 127, "install the .NET SDK")
        self.assert_refused(self.run_with(self.assembly), 126, "leave out --with")
        self.assert_refused(self.execute(CLIVM, "--verify", "--with", "true"), 125, "--verify")
        self.assert_refused(self.execute(CLIVM, "--report=no/file", "--with", "true"), 125, "no/file")
        self.assert_refused(self.execute(CLIVM, "--pack=out", "--with", "true"), 125, "exclude each other")
        self.assert_refused(self.execute(shutil.copy(CLIVM, self.folder), "--with", "true"), 125, "libcoreclr.so")

    def test_an_installation_without_an_sdk(self) -> None:
        muxer = shutil.copy(toolchain.dotnet(), self.folder)
        for name in "host", "shared":
            (self.folder / name).symlink_to(toolchain.dotnet_root() / name)
        self.assert_refused(self.run_with(muxer, "test"), 125, "has no SDK")
        self.assert_ran(self.run_with(muxer, self.assembly))


class Roots(StandInTest):
    def setUp(self) -> None:
        super().setUp()
        self.root = self.folder / "the root"
        self.in_root = {"DOTNET_ROOT": str(self.root)}
        self.make(self.assembly.name)

    def make_root(self, *options: str, **environment: str) -> None:
        self.succeed(CLIVM, *options, f"--make-root={self.root}", **self.installation | environment)

    def test_dotnet_apphosts_and_their_children(self) -> None:
        self.make_root(LIMIT)
        self.assert_ran(self.execute(self.root / "dotnet", self.assembly), LIMITED)
        self.assert_ran(self.execute(self.app, **self.in_root), LIMITED)
        self.assert_ran(self.execute(self.app, **self.in_root, CLIVM_OPTIONS=""))
        self.assert_ran(self.execute(self.app, toolchain.dotnet(), self.assembly, **self.in_root),
                        "clivm True\n" + LIMITED + "exit handler\n")

    def test_making_it_again_keeps_the_users_files(self) -> None:
        self.make_root(LIMIT)
        (self.root / "notes").write_text("kept")
        self.make_root(**self.in_root)
        self.assert_ran(self.execute(self.app, **self.in_root))
        self.assertEqual((self.root / "notes").read_text(), "kept")

    def test_an_update_of_dotnet(self) -> None:
        installation = self.folder / "dotnet"
        old, new = installation / CORE / "10.0.1", installation / CORE / "10.0.2"
        old.mkdir(parents=True)
        for file in core_folder().iterdir():
            (old / file.name).symlink_to(file)
        shutil.copy(toolchain.dotnet(), installation)
        shutil.copytree(toolchain.dotnet_root() / "host", installation / "host")
        self.make_root(f"--class-library={installation}")
        self.assert_ran(self.execute(self.app, **self.in_root))

        shutil.copytree(old, new, symlinks=True)
        done = self.execute(self.app, **self.in_root)
        self.assertEqual(done.stdout, ON_CLIVM)
        self.assertRegex(done.stderr, r"\Aclivm: .* updated .*--make-root.*\n\Z")

        shutil.rmtree(old)
        done = self.execute(self.app, **self.in_root)
        self.assertEqual(done.stdout, "")
        self.assertRegex(done.stderr, r"\Aclivm: .* updated .*--make-root")
        self.assert_ran(self.execute(self.root / "dotnet", self.assembly, **self.in_root))
        self.make_root(**self.in_root)
        self.assert_ran(self.execute(self.app, **self.in_root))

    def test_refusals(self) -> None:
        self.assert_refused(self.execute(CLIVM, "--make-root=embedded.dll/root", **self.installation), 125,
                            "can be written")
        self.assert_refused(self.execute(CLIVM, "--make-root=.", **self.installation), 125, "holds other files")
        self.assert_refused(self.execute(CLIVM, "--class-library=.", "--make-root=new"), 125, "no installation")


class Embedding(StandInTest):
    EXPECTED = """recursion stops within a small stack: 1
optind: 3
clivm, entry assembly: False
null reference: -1
faults: 3, signals: 6
default signature: Q
missing method: 0x80070057
threads: 9000
the host's exit handler
"""

    def setUp(self) -> None:
        super().setUp()
        self.native = toolchain.newest("packs/Microsoft.NETCore.App.Host.*/10.*/runtimes/*/native")
        self.config = self.assembly.with_suffix(".runtimeconfig.json")

    def compile_host(self, source: str, *more: str | Path) -> None:
        self.succeed(os.environ.get("CC", "cc"), "-pthread", f"-I{self.native}", "-o", "host", CHECKOUT / source, *more)

    def test_signals_threads_and_exit_stay_the_hosts(self) -> None:
        self.compile_host("test/command/embedding_host.c")
        done = self.run_with("./host", hostfxr(), self.config, self.assembly, CLIVM_OPTIONS="--gc-stats=json")
        self.assertEqual((done.returncode, done.stdout), (42, self.EXPECTED), done.stderr)
        self.assertGreater(json.loads(done.stderr)["full"], 0)

    def test_a_failure_to_start_is_a_result(self) -> None:
        self.compile_host("test/command/embedding_host.c")
        done = self.run_with("env", "CLIVM_OPTIONS=--wrong", "./host", hostfxr(), self.config, self.assembly)
        self.assertEqual((done.returncode, done.stdout), (42, "the runtime did not start\nthe host's exit handler\n"))
        self.assertIn("clivm: unknown option '--wrong'", done.stderr)

    def test_the_example_in_a_root(self) -> None:
        self.compile_host("examples/embed/host.c", f"-L{self.native}", "-lnethost", f"-Wl,-rpath,{self.native}")
        plugin = self.folder / "plugin.dll"
        toolchain.csc(CHECKOUT / "examples/embed/Plugin.cs", plugin, toolchain.references(), ["-target:library"])
        self.succeed(CLIVM, "--make-root=root", **self.installation)
        done = self.succeed("./host", self.config, plugin, DOTNET_ROOT=str(self.folder / "root"))
        self.assertEqual(done.stdout, "Adding on clivm\n2 + 40 = 42\n")
