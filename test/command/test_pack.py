"""--pack and --copy-library: running where there is no .NET."""

from __future__ import annotations

import shutil
from pathlib import Path

import toolchain
from harness import CLIVM, CommandTest, built, output_of


class Pack(CommandTest):
    def pack(self, app: Path, *options: str) -> Path:
        self.succeed(CLIVM, "--pack=packed", *options, app)
        return self.folder / "packed"

    def test_hello_is_small_and_opens_no_library(self) -> None:
        packed = self.pack(built("bench/startup/hello"))
        done = self.succeed("strace", "-f", "-e", "trace=openat", "-e", "status=successful", "-o", "calls", packed)
        self.assertEqual(done.stdout, output_of("bench/startup/hello"))
        self.assertNotRegex((self.folder / "calls").read_text(), r"\.dll|NETCore")
        self.assertLess(packed.stat().st_size, 5_000_000)

    def test_configuration_satellites_and_names(self) -> None:
        source = self.folder / "source"
        (source / "de").mkdir(parents=True)
        app = Path(shutil.copy(built("command/probe"), source))
        app.with_suffix(".runtimeconfig.json").write_text(r'{"runtimeOptions": {"configProperties": {"A\"": "\\é"}}}')
        (source / "de.cs").write_text('[assembly: System.Reflection.AssemblyCulture("de")]')
        toolchain.csc(source / "de.cs", source / "de/probe.resources.dll", toolchain.references(), ["-target:library"])
        packed = self.pack(app, "--pack-with=System.Web.HttpUtility,System.IO.Compression.Native")
        shutil.rmtree(source)
        done = self.succeed(packed, 'property:A"', "satellite:de", "assembly:system.web.httputility",
                            "assembly:System.Net.Mail", "native:System.IO.Compression.Native")
        self.assertEqual(done.stdout.splitlines(), ["\\é", "de", "", "FileNotFoundException", "True"])

    def test_refusals(self) -> None:
        app = shutil.copy(built("bench/startup/hello"), self.folder)
        self.assert_refused(self.execute(CLIVM, "--pack=out", "--pack-with=Absent", app), 125, "Absent")
        self.assert_refused(self.execute(CLIVM, "--pack=no/out", app), 125, "no/out")
        self.assert_refused(self.execute(CLIVM, f"--pack={app}", app), 125, "is an assembly")
        self.assert_refused(self.execute(CLIVM, "--pack=out", app, "more"), 125, "more")
        self.assert_refused(self.execute(CLIVM, "--pack=out", "absent.dll"), 127, "absent.dll")
        self.assertEqual([file.name for file in self.folder.iterdir()], ["hello.dll"])

    def test_a_damaged_executable_says_so(self) -> None:
        packed = self.pack(built("bench/startup/hello"))
        whole = packed.read_bytes()
        packed.write_bytes(whole[:-1000])
        self.assert_refused(self.execute(packed), 126, "damaged")
        inside = whole.rindex(b"System.Private.CoreLib.dll\0") + 1000
        packed.write_bytes(whole[:inside] + bytes(8) + whole[inside + 8:])
        self.assert_refused(self.execute(packed), 125, "System.Private.CoreLib.dll")


class CopyLibrary(CommandTest):
    def test_the_copy_beside_the_command_is_used(self) -> None:
        self.succeed(CLIVM, "--copy-library=lib/clivm")
        files = [file for file in (self.folder / "lib").rglob("*") if file.is_file()]
        self.assertLess(sum(file.stat().st_size for file in files), 25_000_000)
        self.assertFalse([file for file in files if file.name.startswith(("libcoreclr", "libclr", "libhost"))])
        (self.folder / "bin").mkdir()
        done = self.succeed(shutil.copy(CLIVM, self.folder / "bin"), built("command/probe"), "assembly:System.Linq")
        self.assertIn(Path(done.stdout.strip()), files)

    def test_the_original_is_never_overwritten(self) -> None:
        self.succeed(CLIVM, "--copy-library=copy")
        self.assert_refused(self.execute(CLIVM, "--class-library=copy", "--copy-library=copy"), 125, "original")
