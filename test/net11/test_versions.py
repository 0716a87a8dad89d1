"""One clivm for .NET 10 and 11: choosing a version, --check-library, and the ways of deploying a net11.0 program."""

from __future__ import annotations

import json
import shutil
import socket
import subprocess
import time
import unittest
from pathlib import Path

import net11
import toolchain
from harness import CHECKOUT, CLIVM, CommandTest

CORE = "shared/Microsoft.NETCore.App"
STAGED = f"--class-library={CLIVM.parent}/net11/library"
SAYS_VERSION = 'System.Console.Write(System.Environment.Version.Major);'


def folder_of(major: int) -> Path:
    return net11.root() / CORE / toolchain.NET11_VERSION if major == 11 else toolchain.newest(f"{CORE}/10.*")


def async_program(name: str) -> tuple[Path, str]:
    program = toolchain.Program(CHECKOUT / f"test/net11/{name}.cs", net11.target(runtime_async=True))
    return program.build(), program.expected_output().read_text()


class Choice(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        (self.folder / "both" / CORE).mkdir(parents=True)
        for major in 10, 11:
            (self.folder / "both" / CORE / folder_of(major).name).symlink_to(folder_of(major))
        (self.folder / "app.cs").write_text(SAYS_VERSION)
        self.compile(toolchain.NET10)

    def compile(self, target: toolchain.Target) -> None:
        toolchain.csc(self.folder / "app.cs", self.folder / "app.dll", target.references(), [], target)

    def configure(self, version: str, **more: str) -> None:
        framework = {"name": "Microsoft.NETCore.App", "version": version}
        options: dict[str, object] = {"framework": framework, **more}
        (self.folder / "app.runtimeconfig.json").write_text(json.dumps({"runtimeOptions": options}))

    def chosen(self, *options: str) -> str:
        return self.succeed(CLIVM, *options, "app.dll", DOTNET_ROOT=str(self.folder / "both")).stdout

    def test_the_oldest_that_fits_or_the_latest_if_asked(self) -> None:
        for version, policy, major in [("10.0.0", "Minor", "10"), ("11.0.0", "Minor", "11"), ("9.0.0", "Major", "10"),
                                       ("10.0.9999", "Major", "11"), ("10.0.0", "LatestMajor", "11")]:
            self.configure(version, rollForward=policy)
            self.assertEqual(self.chosen(), major, f"{version} {policy}")
        self.configure("10.0.0")
        self.assertEqual(self.chosen("--fx-version", toolchain.NET11_VERSION), "11")

    def test_a_program_without_configuration_gets_what_it_was_compiled_for(self) -> None:
        self.assertEqual(self.chosen(), "10")
        self.compile(net11.target(runtime_async=False))
        self.assertEqual(self.chosen(), "11")

    def test_refusals(self) -> None:
        both = f"--class-library={self.folder}/both"
        self.configure("12.0.0")
        self.assert_refused(self.execute(CLIVM, both, "app.dll"), 125, "build the program for net11.0")
        self.configure("11.0.0")
        self.assert_refused(self.execute(CLIVM, f"--class-library={folder_of(10)}", "app.dll"), 125, "11.0.0")
        self.configure("10.0.0", rollForward="LatestMinor")
        (self.folder / "both" / CORE / folder_of(10).name).unlink()
        self.assert_refused(self.execute(CLIVM, both, "app.dll"), 125, "10.0.0")

    def test_both_versions_are_copied(self) -> None:
        self.succeed(CLIVM, "--class-library=both", "--copy-library=copy")
        for major in 10, 11:
            self.configure(f"{major}.0.0")
            self.assertEqual(self.chosen("--class-library=copy"), str(major))


class Survey(CommandTest):
    def test_the_known_versions_do_not_differ(self) -> None:
        for major in 10, 11:
            done = self.succeed(CLIVM, f"--check-library={folder_of(major)}")
            self.assertEqual(done.stdout,
                             f"0 differences between this .NET {major} and what clivm knows of .NET {major}\n")

    def test_differences_are_listed_and_a_changed_import_fails_by_name(self) -> None:
        """Names of the same length take the place of a parameter's type, an import, a field and an intrinsic."""
        library = self.folder / "library"
        shutil.copytree(CLIVM.parent / "net11/library" / CORE / toolchain.NET11_VERSION, library,
                        ignore=shutil.ignore_patterns("*.image"))
        corelib = library / "System.Private.CoreLib.dll"
        data = corelib.read_bytes()
        for name in b"BindToMethodDetails", b"GCInterface_EndNoGCRegion", b"_pauseDurations", b"AsyncCallContinuation":
            self.assertIn(name + b"\0", data)
            data = data.replace(name + b"\0", b"X" + name[1:] + b"\0")
        corelib.write_bytes(data)
        done = self.execute(CLIVM, f"--check-library={library}")
        self.assertEqual(done.returncode, 1)
        for line in [r"import +Delegate_BindToMethodInfo: is now .*XindToMethod.*; clivm has .*BindToMethodDetails",
                     r"import +XCInterface_EndNoGCRegion: is new: int \(\)",
                     "import +GCInterface_EndNoGCRegion: is gone",
                     "member +System.GCMemoryInfoData::_pauseDurations: is gone",
                     "intrinsic AsyncHelpers::XsyncCallContinuation: has no IL"]:
            self.assertRegex(done.stdout, f"(?m)^{line}")

        source = 'typeof(System.GC).GetMethod("Collect", []).CreateDelegate<System.Action>();'
        (self.folder / "app.cs").write_text(source)
        toolchain.csc(self.folder / "app.cs", self.folder / "app.dll", toolchain.references(), [])
        failed = self.execute(CLIVM, f"--class-library={library}", "app.dll")
        self.assertIn("the runtime import Delegate_BindToMethodInfo with the signature", failed.stderr)

    def test_a_folder_without_a_class_library(self) -> None:
        self.assert_refused(self.execute(CLIVM, "--check-library=."), 125, "System.Private.CoreLib.dll")


class Deployment(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.app, self.output = async_program("await_state")

    def test_suspending_in_an_image_and_resuming_elsewhere(self) -> None:
        def compiled(*options: str) -> int:
            done = self.succeed(CLIVM, STAGED, "--jit-stats=json", *options, self.app, XDG_CACHE_HOME=str(self.folder))
            self.assertEqual(done.stdout, self.output)
            return int(json.loads(done.stderr)["baseline"]["methods"])

        without, with_library, with_program = compiled("--no-images"), compiled("--make-image"), compiled()
        self.assertLess(2 * with_library, without)
        self.assertLess(4 * with_program, with_library)
        compiled("--stress=tier")

    def test_pack(self) -> None:
        self.succeed(CLIVM, STAGED, "--pack=packed", self.app)
        self.assertEqual(self.succeed("./packed", DOTNET_ROOT="").stdout, self.output)

    def serve(self, name: str, *options: str) -> None:
        launcher = self.enterContext(subprocess.Popen([CLIVM, *options, f"--serve={self.folder / name}"]))
        self.addCleanup(launcher.kill)
        while launcher.poll() is None:
            with socket.socket(socket.AF_UNIX) as attempt:
                if attempt.connect_ex(str(self.folder / name)) == 0:
                    return
            time.sleep(0.01)
        self.fail("the launcher ended")

    def test_a_launcher_of_either_version(self) -> None:
        self.serve("ten")
        self.serve("eleven", STAGED)
        for name in "ten", "eleven":
            self.assertEqual(self.succeed(CLIVM, STAGED, f"--connect={name}", self.app).stdout, self.output)

    @unittest.skipUnless((CLIVM.parent / "libcoreclr.so").exists(), "this variant has no libcoreclr.so")
    def test_with_and_a_root(self) -> None:
        self.succeed(CLIVM, "--jit-stats=json", f"--class-library={net11.root()}", "--make-root=root")
        for command in [str(CLIVM), "--jit-stats=json", "--with", str(net11.root() / "dotnet")], ["root/dotnet"]:
            done = self.succeed(*command, self.app)
            self.assertEqual(done.stdout, self.output)
            self.assertGreater(json.loads(done.stderr)["baseline"]["methods"], 0)
