"""Apphosts, tools' shims and single-file programs, and programs that start themselves again."""

from __future__ import annotations

import json
import random
import shlex
import shutil
import struct
import tempfile
import unittest
from pathlib import Path

import toolchain
from harness import CHECKOUT, CLIVM, CommandTest, built

SIGNATURE = bytes.fromhex("8b1202b96a612038727b930214d7a03213f5b9e6efae3318ee3b2dce24b36aae")
ON_CLIVM = "property:Clivm.Version"
COMPRESSED = "EnableCompression"
# What probe.cs needs of the class library.
NEEDED = ["System.Private.CoreLib", "System.Runtime", "System.Console", "System.Threading", "System.Threading.Thread",
          "System.Runtime.InteropServices", "System.Text.Encoding.Extensions", "System.Collections", "System.Memory",
          "Microsoft.Win32.Primitives"]

maker: Path


def setUpModule() -> None:
    global maker
    folder = Path(unittest.enterModuleContext(tempfile.TemporaryDirectory()))
    model = Path(shutil.copy(toolchain.newest("sdk/10.*/Microsoft.NET.HostModel.dll"), folder))
    maker = folder / "make_apphost.dll"
    toolchain.csc(CHECKOUT / "test/command/make_apphost.cs", maker, [*toolchain.references(), model], [])
    maker.with_suffix(".runtimeconfig.json").write_text(json.dumps(toolchain.RUNTIME_CONFIG))


class ApphostTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.app = self.folder / "MyApp"
        self.cache = {"XDG_CACHE_HOME": str(self.folder / "cache")}
        self.version = self.succeed(CLIVM, "--version").stdout.split()[1]

    def build(self, program: str, folder: str = "") -> Path:
        """Puts the program in a folder, as a build would."""
        (self.folder / folder).mkdir(parents=True, exist_ok=True)
        assembly = Path(shutil.copy(built(f"command/{program}"), self.folder / folder))
        options = toolchain.RUNTIME_CONFIG["runtimeOptions"] | {"configProperties": {"Text": "configured"}}
        assembly.with_suffix(".runtimeconfig.json").write_text(json.dumps({"runtimeOptions": options}))
        return assembly

    def make(self, assembly: str, *bundling: str | Path) -> None:
        template = toolchain.newest("sdk/10.*/AppHostTemplate/apphost")
        self.succeed(toolchain.dotnet(), maker, template, self.app, assembly, *bundling)

    def bundle(self, assembly: Path, options: str = "None") -> None:
        self.make(assembly.name, options, assembly.parent)
        shutil.rmtree(assembly.parent)

    def ask(self, *questions: str, app: str = "./MyApp", **environment: str) -> list[str]:
        """The answers on clivm."""
        done = self.succeed(CLIVM, app, ON_CLIVM, *questions, **self.cache | environment)
        version, *answers = done.stdout.splitlines()
        self.assertEqual(version, self.version)
        return answers

    def ask_both(self, *questions: str, app: str = "./MyApp", **environment: str) -> list[str]:
        """The answers on clivm, which must be those that the program gives when it is run directly."""
        answers = self.ask(*questions, app=app, **environment)
        direct = self.succeed(app, *questions, DOTNET_ROOT=str(toolchain.dotnet_root()), **environment)
        self.assertEqual(answers, direct.stdout.splitlines())
        return answers


class Apphosts(ApphostTest):
    IDENTITY = ("path", "first", "assembly:probe", "property:APP_CONTEXT_BASE_DIRECTORY", "property:Text")

    def test_an_apphost(self) -> None:
        assembly = self.build("probe")
        self.make(assembly.name)
        self.assertEqual(self.ask_both("name", *self.IDENTITY),
                         ["MyApp", str(self.app), str(assembly), str(assembly), f"{self.folder}/", "configured"])
        self.succeed(CLIVM, "--pack=packed", self.app)
        self.assertEqual(self.succeed("./packed", "property:Text").stdout, "configured\n")
        assembly.unlink()
        self.assert_refused(self.execute(CLIVM, self.app), 127, str(assembly))

    def test_a_shim_through_a_link(self) -> None:
        assembly = self.build("probe", ".store/tööl/1.0.0/tools/net10.0/any")
        self.make(str(assembly.relative_to(self.folder)))
        (self.folder / "bin").mkdir()
        (self.folder / "bin/tool").symlink_to(self.app)
        self.assertIn(str(assembly), self.ask_both(*self.IDENTITY, app="bin/tool"))

    def test_other_executables_are_refused(self) -> None:
        for path, cause in [(CLIVM, "a native program"), (Path(toolchain.dotnet()), "a native program"),
                            (toolchain.newest("sdk/10.*/AppHostTemplate/apphost"), "names no assembly")]:
            self.assert_refused(self.execute(CLIVM, path), 126, cause)


class SingleFile(ApphostTest):
    def add_library(self, path: Path, source: str = "") -> None:
        path.parent.mkdir(exist_ok=True)
        (self.folder / "library.cs").write_text(source)
        toolchain.csc(self.folder / "library.cs", path, toolchain.references(), ["-target:library"])

    def build_with_assets(self) -> Path:
        """With a package that has an assembly, a satellite and a native library, and one file that stays outside."""
        assembly = self.build("probe", "out")
        self.add_library(assembly.with_name("Inside.dll"))
        self.add_library(self.folder / "Outside.dll")
        self.add_library(assembly.parent / "de/probe.resources.dll",
                         '[assembly: System.Reflection.AssemblyCulture("de")]')
        shutil.copy(toolchain.newest("shared/Microsoft.NETCore.App/10.*/libSystem.Net.Security.Native.so"),
                    assembly.with_name("libown.so"))
        assets = {"runtime": {"probe.dll": {}, "Inside.dll": {}, "Outside.dll": {}}, "native": {"libown.so": {}},
                  "resources": {"de/probe.resources.dll": {"locale": "de"}}}
        assembly.with_suffix(".deps.json").write_text(json.dumps({
            "runtimeTarget": {"name": "net"}, "targets": {"net": {"probe/1.0.0": assets}},
            "libraries": {"probe/1.0.0": {"type": "project", "serviceable": False, "sha512": ""}}}))
        return assembly

    def test_it_behaves_as_when_run_directly(self) -> None:
        self.bundle(self.build_with_assets(), "BundleNativeBinaries")
        self.assertEqual(self.ask_both(*Apphosts.IDENTITY, "assembly:Inside", "assembly:Outside", "satellite:de",
                                       "native:own", DOTNET_BUNDLE_EXTRACT_BASE_DIR=str(self.folder / "extracted")),
                         [str(self.app), str(self.app), "", f"{self.folder}/", "configured", "",
                          str(self.folder / "Outside.dll"), "de", "True"])
        self.assert_refused(self.execute(CLIVM, "--pack=packed", self.app, **self.cache), 126, "single-file")

    def test_a_native_library_beside_it(self) -> None:
        assembly = self.build_with_assets()
        shutil.move(assembly.with_name("libown.so"), self.folder)
        self.bundle(assembly, COMPRESSED)
        self.assertEqual(self.ask("native:own", "assembly:Inside", "satellite:de"), ["True", "", "de"])
        self.assertEqual(list(self.folder.glob("cache/clivm/bundle-*")), [])

    def test_all_content_is_extracted(self) -> None:
        assembly = self.build("probe", "out")
        assembly.with_name("notes.txt").write_text("content")
        self.bundle(assembly, f"BundleAllContent,{COMPRESSED}")
        for _ in range(2):
            path, first, location, base, text = self.ask(*Apphosts.IDENTITY)
            self.assertEqual([path, first, location, text], [str(self.app)] * 2 + [base + "probe.dll", "configured"])
            self.assertEqual((Path(base).parent, Path(base, "notes.txt").read_text()),
                             (self.folder / "cache/clivm", "content"))
            Path(base, "notes.txt").unlink()
        self.assert_refused(self.execute(CLIVM, self.app, DOTNET_BUNDLE_EXTRACT_BASE_DIR=str(self.app)), 125,
                            "Not a directory")

    def test_self_contained(self) -> None:
        for options in "None", COMPRESSED:
            assembly = self.build("probe", "out")
            for name in NEEDED:
                shutil.copy(toolchain.newest(f"shared/Microsoft.NETCore.App/10.*/{name}.dll"), assembly.parent)
            assembly.with_suffix(".runtimeconfig.json").write_text('{"runtimeOptions": {"includedFrameworks": []}}')
            self.bundle(assembly, options)
            self.assertEqual(self.ask("assembly:System.Private.CoreLib", "assembly:System.Linq", "path"),
                             ["", "FileNotFoundException", str(self.app)])

    def test_damage_is_named(self) -> None:
        self.bundle(self.build("probe", "out"), COMPRESSED)
        whole = self.app.read_bytes()
        [manifest] = struct.unpack_from("<Q", whole, whole.index(SIGNATURE) - 8)
        name = whole.index(b"\x09probe.dll", manifest)
        [contents] = struct.unpack_from("<Q", whole, name - 25)

        def patched(offset: int, data: bytes) -> bytes:
            return whole[:offset] + data + whole[offset + len(data):]

        for damaged, cause in [(whole[:5000], "cut short"), (whole[:manifest - 1], "cut short"),
                               (whole[:-1], "list of files is cut short"), (patched(manifest, b"\7"), "version 7"),
                               (patched(name + 1, b"../"), "invalid name"), (patched(name + 1, b"/"), "invalid name"),
                               (patched(name + 1, b"q"), "does not hold probe.dll"),
                               (patched(name - 21, b"\1"), "beyond its end"),
                               (patched(contents, b"\xff" * 8), "copy is damaged")]:
            with self.subTest(cause):
                self.app.write_bytes(damaged)
                self.assert_refused(self.execute(CLIVM, self.app), 126, cause)

        generator = random.Random(1)
        for _ in range(200):
            offset = generator.choice([generator.randrange(64, 700), generator.randrange(manifest, len(whole))])
            self.app.write_bytes(patched(offset, generator.randbytes(generator.choice([1, 1, 8]))))
            done = self.execute(CLIVM, self.app, **self.cache)
            with self.subTest(offset=offset):
                self.assertIn(done.returncode, (0, 125, 126, 127), done.stderr)
                self.assertRegex(done.stderr, r"\Aclivm: .*\n\Z" if done.returncode else r"\A\Z")


class Relaunch(ApphostTest):
    def assert_relaunches(self, command: list[str | Path], idioms: str, who: str = "own") -> None:
        for idiom in idioms.split():
            for arguments in map(shlex.split, ["", "--worker 'a b'", "exec ls", "--debug", "--in other.dll"]):
                with self.subTest(idiom, arguments=arguments):
                    self.assertEqual(self.succeed(*command, idiom, *arguments, **self.cache).stdout,
                                     f"clivm {who} [{','.join(arguments)}]\n")

    def test_an_assembly(self) -> None:
        self.assert_relaunches([CLIVM, self.build("relaunch").name], "with first exec options named module without")

    def test_the_options_that_chose_the_files_are_kept(self) -> None:
        (self.folder / "other.json").write_text('{"runtimeOptions": {"configProperties": {"Who": "other"}}}')
        command: list[str | Path] = [CLIVM, "exec", "--runtimeconfig", "other.json", self.build("relaunch")]
        self.assert_relaunches(command, "without", who="other")
        self.assert_relaunches(command, "with")

    def test_an_apphost(self) -> None:
        assembly = self.build("relaunch")
        self.make(assembly.name)
        self.assert_relaunches([CLIVM, "./MyApp"], "named module without")
        # An apphost takes every argument for the program's, as on `dotnet`.
        self.assertEqual(self.succeed(CLIVM, self.app, "with").stdout, f"clivm own [{assembly}]\n")

    def test_a_single_file(self) -> None:
        self.bundle(self.build("relaunch", "out"))
        self.assert_relaunches([CLIVM, "./MyApp"], "named without")

    def test_a_packed_program(self) -> None:
        for options in "", "--pack-extract":
            self.succeed(CLIVM, "--pack=packed", *options.split(), self.build("relaunch", "out"))
            self.assert_relaunches(["./packed"], "with first exec named without")
