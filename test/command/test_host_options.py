"""`exec`, the options of `dotnet` and its host's settings. Each is compared with `dotnet`."""

from __future__ import annotations

import json
import platform
import shutil
from pathlib import Path

import test_host
import toolchain
from test_host import CORE, framework_folder

ARCH = {"x86_64": "x64", "aarch64": "arm64"}.get(platform.machine(), "arm")
MISSING = "FileNotFoundException"


def write_deps(path: Path, package: str, **assets: object) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    library = {"type": "package", "serviceable": False, "sha512": "", "path": package.lower()}
    path.write_text(json.dumps({"runtimeTarget": {"name": "net"}, "targets": {"net": {package: assets}},
                                "libraries": {package: library}}))
    return path


class ComparedTest(test_host.HostTest):
    def compare(self, options: list[str | Path], *questions: str, **environment: str) -> list[str]:
        """The answers under `clivm exec`, which must be those under `dotnet exec`."""
        answers = [self.succeed(host, "exec", *options, self.app, "property:Clivm.Version", *questions,
                                **environment).stdout.splitlines() for host in (self.clivm, self.dotnet)]
        self.assertEqual([lines[0] == "unset" for lines in answers], [False, True])
        self.assertEqual(answers[0][1:], answers[1][1:])
        return answers[0][1:]

    @property
    def dotnet(self) -> str:
        return toolchain.dotnet()


class Options(ComparedTest):
    def test_exec_and_options_in_any_order(self) -> None:
        for words in ["exec"], ["exec", "--tier=baseline"], ["--tier=baseline", "exec"], ["--roll-forward=Major"]:
            self.assertEqual(self.succeed(self.clivm, *words, self.app, "exit:0").stdout, "0\n")
        self.assert_refused(self.execute(self.clivm, "exec"), 125, "no program")
        self.assert_refused(self.execute(self.clivm, "exec", "--depsfile"), 125, "--depsfile")

    def test_another_runtime_configuration(self) -> None:
        self.configure(configProperties={"Text": "other"})
        self.config.rename(self.folder / "other.json")
        (self.folder / "other.dev.json").write_text('{"runtimeOptions": {"configProperties": {"More": "dev"}}}')
        self.configure(configProperties={"Text": "own", "Own": 1})
        self.assertEqual(self.compare(["--runtimeconfig", "other.json"], "property:Text", "property:Own",
                                      "property:More"), ["other", "unset", "dev"])
        self.assert_refused(self.start("--runtimeconfig", "absent.json"), 125, "absent.json")

    def test_another_list_of_dependencies(self) -> None:
        listed = self.library("other/Listed.dll")
        self.library("Beside.dll")
        deps = write_deps(self.folder / "other/other.deps.json", "Listed/1.0.0", runtime={"lib/Listed.dll": {}})
        *answers, files = self.compare(["--depsfile", "other/other.deps.json"], "assembly:Listed", "assembly:Beside",
                                       "assembly:probe", "property:APP_CONTEXT_BASE_DIRECTORY",
                                       "property:APP_CONTEXT_DEPS_FILES")
        self.assertEqual((answers, files.split(";")[0]),
                         ([listed, MISSING, str(self.app), f"{deps.parent}/"], str(deps)))
        self.assert_refused(self.start("--depsfile", "absent.json"), 125, "absent.json")

    def test_additional_dependencies(self) -> None:
        self.depend()
        first, second = self.library("First.dll"), self.library("Second.dll")
        write_deps(self.folder / "first.deps.json", "First/1.0.0", runtime={"First.dll": {}})
        write_deps(self.folder / f"more/shared/{CORE}/10.0.0/a.deps.json", "Second/1.0.0", runtime={"Second.dll": {}})
        for version in "9.0.0", "10.0.9999":
            write_deps(self.folder / f"more/shared/{CORE}/{version}/a.deps.json", "A/1.0.0", runtime={"First.dll": {}})
        questions = "assembly:First", "assembly:Second"
        self.assertEqual(self.compare([], *questions, "property:APP_CONTEXT_DEPS_FILES",
                                      DOTNET_ADDITIONAL_DEPS="absent.deps.json:first.deps.json:more")[:2],
                         [first, second])
        self.assertEqual(self.compare(["--additional-deps", "more"], *questions,
                                      DOTNET_ADDITIONAL_DEPS="first.deps.json"), [MISSING, second])
        self.deps.unlink()
        self.assertEqual(self.compare(["--additional-deps", "more"], *questions), [first, second])
        (self.folder / "first.deps.json").write_text("{")
        self.assert_refused(self.start(DOTNET_ADDITIONAL_DEPS="first.deps.json"), 125, "first.deps.json")

    def test_the_order_of_package_stores(self) -> None:
        self.depend(runtime={"lib/Stored.dll": {}})
        self.configure(tfm="net10.0", additionalProbingPaths=["absent", "configured/|arch|\\|tfm|"])
        stores = [f"shared/{ARCH}/net10.0", "first", f"second/{ARCH}/net10.0", f"configured/{ARCH}/net10.0"]
        copies = [self.library(f"{store}/package/1.0.0/lib/Stored.dll") for store in stores]
        options: list[str | Path] = ["--additionalprobingpath", "first",
                                     "--additionalprobingpath", "second/|arch|/|tfm|"]
        for copy in copies:
            self.assertEqual(self.compare(options, "assembly:Stored", DOTNET_SHARED_STORE="absent:shared"), [copy])
            Path(copy).unlink()


class Settings(ComparedTest):
    def test_app_paths(self) -> None:
        self.depend()
        beside, elsewhere = self.library("Beside.dll"), self.library("other/Elsewhere.dll")
        questions = "assembly:Beside", "assembly:Elsewhere", "property:APP_PATHS"
        self.assertEqual(self.compare([], *questions), [MISSING, MISSING, "unset"])
        self.configure(configProperties={"Microsoft.NETCore.DotNetHostPolicy.SetAppPaths": True})
        self.assertEqual(self.compare([], *questions)[:2], [beside, MISSING])
        self.configure(configProperties={"APP_PATHS": f"{self.folder}/absent:{self.folder}/other"})
        self.assertEqual(self.compare([], *questions)[:2], [MISSING, elsewhere])

    def test_the_threshold_of_high_memory_load(self) -> None:
        self.configure(configProperties={"System.GC.HighMemoryPercent": 40})
        self.assertEqual(self.compare([], "high-load"), ["40"])
        self.assertEqual(self.compare([], "high-load", DOTNET_GCHighMemPercent="FF"), ["99"])

    def test_runtime_identifiers(self) -> None:
        release = platform.freedesktop_os_release()
        own = {rid: self.library(f"runtimes/{rid}/Split.dll") for rid in ["unix", "mine", "alpine", release["ID"]]}
        self.depend(runtimeTargets={f"runtimes/{rid}/Split.dll": {"rid": rid, "assetType": "runtime"} for rid in own})
        questions = "assembly:Split", "property:RUNTIME_IDENTIFIER"
        self.assertEqual(self.compare([], *questions, DOTNET_RUNTIME_ID="mine"), [own["mine"], "mine"])
        self.assertEqual(self.compare([], *questions, DOTNET_RUNTIME_ID=f"alpine-{ARCH}")[0], own["unix"])
        self.configure(configProperties={"System.Runtime.Loader.UseRidGraph": True})
        self.assertEqual(self.compare([], *questions, DOTNET_RUNTIME_ID=f"alpine-{ARCH}")[0], own["alpine"])
        self.assertEqual(self.compare([], *questions, DOTNET_RUNTIME_ID="mine")[0], own["unix"])
        self.compare([], *questions)


class Versions(ComparedTest):
    """In an installation with three patches."""

    def setUp(self) -> None:
        super().setUp()
        self.root = self.folder / "root"
        shutil.copytree(toolchain.dotnet_root() / "host", self.root / "host")
        shutil.copy(toolchain.dotnet(), self.root)
        for version in "10.0.3", "10.0.5", "10.0.7":
            (folder := self.root / "shared" / CORE / version).mkdir(parents=True)
            for file in framework_folder().iterdir():
                (folder / file.name).symlink_to(file)

    @property
    def dotnet(self) -> str:
        return str(self.root / "dotnet")

    def chosen(self, *options: str, **environment: str) -> str:
        [location] = self.compare([*options], "assembly:System.Linq", DOTNET_ROOT=str(self.root), **environment)
        return Path(location).parent.name

    def test_roll_forward_overrides_the_variable_and_the_file(self) -> None:
        self.configure("10.0.3", rollForward="LatestPatch")
        self.assertEqual(self.chosen("--roll-forward", "Disable", DOTNET_ROLL_FORWARD="Major"), "10.0.3")
        self.configure("8.0.0", rollForward="Disable")
        self.assertEqual(self.chosen("--roll-forward", "major"), "10.0.7")
        self.assert_refused(self.start("--roll-forward", "far"), 125, "--roll-forward")

    def test_an_exact_version(self) -> None:
        self.assertEqual(self.chosen("--fx-version", "10.0.5"), "10.0.5")
        for version in "10.0.9999", "ten":
            self.assert_refused(self.start("--fx-version", version), 125, version)

    def test_no_patches(self) -> None:
        self.configure("10.0.4", applyPatches=True)
        self.assertEqual(self.chosen(), "10.0.7")
        self.configure("10.0.4", applyPatches=False)
        self.assertEqual(self.chosen(), "10.0.5")
        self.assertEqual(self.chosen(DOTNET_ROLL_FORWARD="LatestMinor"), "10.0.7")
        self.configure("10.0.9999", applyPatches=False, rollForwardOnNoCandidateFx=0)
        self.assert_refused(self.start(), 125, "10.0.9999")
        self.configure(applyPatches=False, rollForward="Major")
        self.assert_refused(self.start(), 125, "applyPatches")
