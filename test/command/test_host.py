"""runtimeconfig.json, deps.json and finding frameworks: what users of `dotnet app.dll` rely on."""

from __future__ import annotations

import json
import shutil
from pathlib import Path

import toolchain
from harness import CLIVM, CommandTest, Completed, built

CORE = "Microsoft.NETCore.App"


def framework_folder(name: str = CORE) -> Path:
    return toolchain.newest(f"shared/{name}/10.*")


class HostTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        # Away from its own copy of the library.
        (self.folder / "bin").mkdir()
        self.clivm = shutil.copy(CLIVM, self.folder / "bin")
        self.app = Path(shutil.copy(built("command/probe"), self.folder))
        self.config = self.folder / "probe.runtimeconfig.json"
        self.deps = self.folder / "probe.deps.json"
        self.configure()

    def configure(self, version: str = "10.0.0", name: str = CORE, **more: object) -> None:
        options: dict[str, object] = {"framework": {"name": name, "version": version}, **more}
        self.config.write_text(json.dumps({"runtimeOptions": options}))

    def depend(self, **assets: object) -> None:
        """Writes a deps.json for the program and one package."""
        packages = {"probe/1.0.0": {"runtime": {"probe.dll": {}}}, "Package/1.0.0": assets}
        libraries = {name: {"type": "package", "serviceable": False, "sha512": "", "path": name.lower()}
                     for name in packages}
        self.deps.write_text(json.dumps({"runtimeTarget": {"name": "net"}, "targets": {"net": packages},
                                         "libraries": libraries}))

    def library(self, path: str, version: str = "1.0.0.0", file_version: str = "1.0.0.0") -> str:
        source, output = self.folder / "library.cs", self.folder / path
        source.write_text(f'[assembly: System.Reflection.AssemblyVersion("{version}")]'
                          f'[assembly: System.Reflection.AssemblyFileVersion("{file_version}")]')
        output.parent.mkdir(parents=True, exist_ok=True)
        toolchain.csc(source, output, toolchain.references(), ["-target:library"])
        return str(output)

    def start(self, *options: str, **environment: str) -> Completed:
        return self.execute(self.clivm, *options, self.app, **environment)

    def ask(self, *questions: str, **environment: str) -> list[str]:
        return self.succeed(self.clivm, self.app, *questions, **environment).stdout.splitlines()


class RuntimeConfig(HostTest):
    def test_properties_of_every_kind(self) -> None:
        self.configure(configProperties={"Text": "é // \"/*", "Flag": True, "Count": 12, "Share": 0.1})
        self.assertEqual(self.ask("property:Text", "property:Flag", "property:Count", "property:Share", "property:No"),
                         ["é // \"/*", "true", "12", "0.1", "unset"])

    def test_a_program_can_tell_that_it_is_on_clivm(self) -> None:
        self.assertEqual(self.ask("property:Clivm.Version"), [self.succeed(self.clivm, "--version").stdout.split()[1]])

    def test_the_heap_limit(self) -> None:
        self.assertEqual(self.ask("heap", COMPlus_GCHeapHardLimit="4000000"), [str(64 << 20)])
        tenth = int(self.ask("heap", DOTNET_GCHeapHardLimitPercent="A")[0])
        self.configure(configProperties={"System.GC.HeapHardLimitPercent": 20})
        self.assertEqual(self.ask("heap"), [str(2 * tenth)])

    def test_variables_that_hold_no_number(self) -> None:
        self.configure(configProperties={"System.GC.HeapHardLimit": 128 << 20,
                                         "System.Threading.DefaultStackSize": 32 << 20})
        self.assertEqual(self.ask("heap", DOTNET_GCHeapHardLimit=""), [str(128 << 20)])
        self.assertEqual(self.ask("heap", DOTNET_GCHeapHardLimit="", COMPlus_GCHeapHardLimit="4000000"),
                         [str(64 << 20)])
        for text in "", "true":
            self.assertEqual(self.ask("latency", "stack:24", DOTNET_gcConcurrent=text,
                                      DOTNET_Thread_DefaultStackSize=text), ["Interactive", "24"])
        self.configure(configProperties={"System.GC.Concurrent": False})
        self.assertEqual(self.ask("latency", DOTNET_gcConcurrent="true"), ["Batch"])
        self.assertEqual(self.ask("latency", DOTNET_gcConcurrent="1"), ["Interactive"])

    def test_values_that_strict_json_parsers_refuse(self) -> None:
        self.configure(configProperties={"Wide": (1 << 64) - 1, "Cut": "a\0b", "Key\0": "\\u0000", "Sum": 0.1 + 0.2,
                                         "Latin1": "caf?"})
        self.config.write_bytes(self.config.read_bytes().replace(b"?", b"\xe9"))
        self.assertEqual(self.ask(*(f"property:{name}" for name in ["Wide", "Cut", "Key", "Sum", "Latin1"])),
                         ["18446744073709551615", "a", "\\u0000", "0.30000000000000004", "caf\ufffd"])

    def test_damaged_development_settings_are_passed_over(self) -> None:
        self.configure(configProperties={"Text": "kept"})
        for text in "", "{", "[]", '{"runtimeOptions": 1}', '{"runtimeOptions": {"rollForward": "Up"}}':
            (self.folder / "probe.runtimeconfig.dev.json").write_text(text)
            self.assertEqual(self.ask("property:Text"), ["kept"])

    def test_the_stack_of_a_new_thread(self) -> None:
        self.assertIn("Stack overflow", self.execute(self.clivm, self.app, "stack:24").stderr)
        self.assertEqual(self.ask("stack:24", DOTNET_Thread_DefaultStackSize="2000000"), ["24"])
        raised = self.succeed("sh", "-c", 'ulimit -s 32768 && exec "$@"', "sh", self.clivm, self.app, "stack:24")
        self.assertEqual(raised.stdout, "24\n")
        self.configure(configProperties={"System.Threading.DefaultStackSize": 32 << 20})
        self.assertEqual(self.ask("stack:24"), ["24"])

    def test_byte_order_mark_comments_and_crlf(self) -> None:
        self.config.write_bytes(b'\xef\xbb\xbf// "first\r\n{"runtimeOptions": /* a\r\nb */ {\r\n'
                                b'"framework": {"name": "Microsoft.NETCore.App", "version": "10.0.0"},\r\n'
                                b'"configProperties": {"Url": "http://a/*b*/\\\\"}}} // last')
        self.assertEqual(self.ask("property:Url"), ["http://a/*b*/\\"])

    def test_no_file(self) -> None:
        self.config.unlink()
        self.assertEqual(self.ask("property:APP_CONTEXT_BASE_DIRECTORY"), [f"{self.folder}/"])

    def test_broken_files(self) -> None:
        for text, fault in [("", "1:0"), ('{\n/*\n*/"a": 1,\n}', ":4:1"), ("{/*", ":1:2"), ("[]", "no JSON object"),
                            ('{"runtimeOptions": {"framework": {"name": "A"}}}', '"version"'),
                            ('{"runtimeOptions": {"frameworks": [1]}}', '"name"'),
                            ('{"runtimeOptions": {"configProperties": []}}', '"configProperties"'),
                            ('{"runtimeOptions": {"rollForward": "Up"}}', '"rollForward"')]:
            with self.subTest(text):
                self.config.write_text(text)
                done = self.start()
                self.assert_refused(done, 125, str(self.config))
                self.assertIn(fault, done.stderr)

    def test_older_programs_roll_forward_unless_they_forbid_it(self) -> None:
        self.configure("8.0.0")
        self.assertEqual(self.start().returncode, 0)
        self.configure("8.0.0", rollForward="LatestMinor")
        self.assert_refused(self.start(), 125, "DOTNET_ROLL_FORWARD=Major")
        self.assertEqual(self.start(DOTNET_ROLL_FORWARD="major").returncode, 0)
        self.assert_refused(self.start(DOTNET_ROLL_FORWARD="far"), 125, "DOTNET_ROLL_FORWARD")

    def test_newer_programs_are_refused(self) -> None:
        for version in "10.0.9999", "11.0.9999", "12.0.0":
            self.configure(version)
            self.assert_refused(self.start(), 125, version)
        self.assert_refused(self.start(f"--class-library={framework_folder()}"), 125, "12.0.0")


class Frameworks(HostTest):
    def install(self, name: str, version: str, root: str = "root") -> Path:
        folder = self.folder / root / "shared" / name / version
        folder.parent.mkdir(parents=True, exist_ok=True)
        folder.symlink_to(framework_folder())
        return folder

    def test_a_further_framework(self) -> None:
        self.configure(name="Microsoft.AspNetCore.App")
        self.assertEqual(self.ask("assembly:Microsoft.AspNetCore"),
                         [f"{framework_folder('Microsoft.AspNetCore.App')}/Microsoft.AspNetCore.dll"])
        self.configure(name="Absent.App")
        self.assert_refused(self.start(), 125, "Absent.App")

    def test_the_latest_release_in_dotnet_root(self) -> None:
        folders = [self.install(CORE, version) for version in ["10.0.10", "10.0.9", "10.0.11-rc.1", "11.0.0", "9.0.99"]]
        (folders[0].parent / "10.0.12").mkdir()
        self.assertEqual(self.ask("assembly:System.Linq", DOTNET_ROOT=str(self.folder / "root")),
                         [f"{folders[0]}/System.Linq.dll"])

    def test_the_own_copy_yields_only_to_a_later_patch(self) -> None:
        def chosen() -> Path:
            return Path(self.ask("assembly:System.Linq", DOTNET_ROOT=str(self.folder / "root"))[0]).parent

        own = self.install(CORE, "10.0.5", root="lib/clivm")
        for version in "10.0.4", "10.0.5", "10.0.6-rc.1":
            self.install(CORE, version)
            self.assertEqual(chosen(), own)
        later = self.install(CORE, "10.0.6")
        self.assertEqual(chosen(), later)
        self.configure("10.0.5", rollForward="Disable")
        self.assertEqual(chosen(), own)

    def test_the_own_copy_yields_to_the_system_but_not_to_another_processor(self) -> None:
        own = self.install(CORE, "10.0.0-rc.1", root="lib/clivm")
        self.configure("10.0.0-rc.1")
        [found] = self.ask("assembly:System.Linq", DOTNET_ROOT="", PATH=str(toolchain.dotnet_root()))
        self.assertNotEqual(Path(found).parent, own)
        foreign = self.folder / "root/shared" / CORE / "10.0.6"
        foreign.mkdir(parents=True)
        (foreign / f"{CORE}.deps.json").touch()
        shim = (framework_folder() / "libSystem.Native.so").read_bytes()
        (foreign / "libSystem.Native.so").write_bytes(shim[:18] + b"\xf3\0" + shim[20:])  # RISC-V
        self.assertEqual(self.ask("assembly:System.Linq", DOTNET_ROOT=str(self.folder / "root")),
                         [f"{own}/System.Linq.dll"])

    def test_another_major_version(self) -> None:
        self.install(CORE, "9.0.1")
        self.assert_refused(self.start(f"--class-library={self.folder}/root"), 125, "9.0.1")
        self.library("old/System.Private.CoreLib.dll", "9.0.0.0")
        self.assert_refused(self.start(f"--class-library={self.folder}/old"), 125, ".NET 9")

    def test_a_self_contained_folder(self) -> None:
        for file in framework_folder().iterdir():
            (self.folder / file.name).symlink_to(file)
        self.config.write_text(json.dumps({"runtimeOptions": {"includedFrameworks": [{"name": CORE}]}}))
        self.assertEqual(self.ask("assembly:System.Private.CoreLib"), [f"{self.folder}/System.Private.CoreLib.dll"])


class Dependencies(HostTest):
    def test_only_listed_files_are_found(self) -> None:
        listed, unlisted = self.library("Listed.dll"), self.library("Unlisted.dll")
        self.assertEqual(self.ask("assembly:Unlisted"), [unlisted])
        self.depend(runtime={"lib/net8.0/Listed.dll": {}})
        self.assertEqual(self.ask("assembly:listed", "assembly:Unlisted"), [listed, "FileNotFoundException"])

    def test_the_best_platform_wins(self) -> None:
        self.library("Split.dll")
        best = self.library("runtimes/linux/lib/Split.dll")
        native = self.folder / "runtimes/unix/native/libown.so"
        native.parent.mkdir(parents=True)
        shutil.copy(framework_folder() / "libSystem.IO.Compression.Native.so", native)
        targets = {f"runtimes/{rid}/lib/Split.dll": {"rid": rid, "assetType": "runtime"}
                   for rid in ["win", "unix", "linux", "linux-musl-x64"]}
        self.depend(runtime={"lib/Split.dll": {}},
                    runtimeTargets=targets | {"runtimes/unix/native/libown.so": {"rid": "unix", "assetType": "native"}})
        self.assertEqual(self.ask("assembly:Split", "native:own"), [best, "True"])

    def test_the_later_copy_of_a_framework_assembly_wins(self) -> None:
        name = "System.Web.HttpUtility"
        for version, file_version, own_wins in [("11.0.0.0", "1.0.0.0", True), ("9.0.0.0", "99.0.0.0", False),
                                                ("10.0.0.0", "99.0.0.0", True), ("10.0.0.0", "10.0.0.0", False)]:
            own = self.library(f"{name}.dll", version, file_version)
            self.depend(runtime={f"lib/{name}.dll": {"assemblyVersion": version, "fileVersion": file_version}})
            location, trusted = self.ask(f"assembly:{name}", "property:TRUSTED_PLATFORM_ASSEMBLIES")
            self.assertEqual(location, own if own_wins else f"{framework_folder()}/{name}.dll")
            self.assertEqual([path for path in trusted.split(":") if name in path], [location])

    def test_a_package_store(self) -> None:
        stored = self.library("store/package/1.0.0/lib/Stored.dll")
        self.depend(runtime={"lib/Stored.dll": {}})
        self.configure(additionalProbingPaths=[str(self.folder / "store")])
        self.assertEqual(self.ask("assembly:Stored"), [stored])

    def test_broken_files(self) -> None:
        for text in '{"targets": ', '{"runtimeTarget": {"name": "a"}, "targets": {"b": {}}}':
            self.deps.write_text(text)
            self.assert_refused(self.start(), 125, str(self.deps))
