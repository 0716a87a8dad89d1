"""The SDK's commands under --with. The test frameworks come from NuGet, so these need the network once.

Each program prints the runtime that it is on. The build servers are known by the libraries that they have mapped.
"""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import threading
from pathlib import Path

import toolchain
from harness import CLIVM, TIMEOUT_SECONDS, CommandTest

RUNTIME = 'System.AppContext.GetData("Clivm.Version") is null ? "CoreCLR" : "clivm"'
PROGRAM = f'System.Console.WriteLine("first on " + ({RUNTIME}));\n'
WAIT = "System.Threading.Thread.Sleep(-1);\n"
LIBRARY = "public class Library { public static int Twice(int x) => 2 * x; }\n"
TESTS = f"""public class Tests {{
    [Xunit.Fact] public void RunsOnClivm() => Xunit.Assert.Equal("clivm", {RUNTIME});
    [Xunit.Fact] public void Doubles() => Xunit.Assert.Equal(4, Library.Twice(2));
}}
"""
PROJECT = """<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <TargetFramework>net10.0</TargetFramework>
    <NuGetAudit>false</NuGetAudit>
    <RunAnalyzers>false</RunAnalyzers>
    {properties}
  </PropertyGroup>
  <ItemGroup>{items}</ItemGroup>
</Project>
"""
EXE = "<OutputType>Exe</OutputType>"
USES_LIBRARY = '<ProjectReference Include="../library/library.csproj" />'


def packages(*names: str) -> str:
    return "".join('<PackageReference Include="{}" Version="{}" />'.format(*name.split("@")) for name in names)


class Sdk(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        # The build servers are named after the options. This report therefore gives each test servers of its own.
        self.clivm = [str(CLIVM), f"--report={self.folder}/report"]
        # Build machines often turn both kinds of server off in their environment.
        self.environment = {"DOTNET_ROOT": str(toolchain.dotnet_root()), "XDG_DATA_HOME": str(self.folder),
                            "MSBUILDDISABLENODEREUSE": "0", "UseSharedCompilation": "true"}
        self.addCleanup(self.stop_servers)

    def servers(self) -> dict[int, str]:
        """The command lines of this test's processes that are still running."""
        found = {}
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if f"CLIVM_OPTIONS={self.clivm[1]}\0".encode() in (process / "environ").read_bytes():
                    found[int(process.name)] = (process / "cmdline").read_text().replace("\0", " ")
        return found

    def stop_servers(self) -> None:
        for process in self.servers():
            with contextlib.suppress(ProcessLookupError):
                os.kill(process, signal.SIGKILL)

    def assert_servers_run_on_clivm(self, *programs: str) -> None:
        servers = self.servers()
        for program in programs:
            self.assertTrue(any(program in line for line in servers.values()), servers)
        for process in servers:
            maps = Path(f"/proc/{process}/maps").read_text()
            self.assertIn(str(CLIVM.parent / "libcoreclr.so"), maps)
            self.assertNotIn("libclrjit.so", maps)

    def project(self, name: str, source: str, properties: str = "", items: str = "") -> Path:
        folder = self.folder / name
        folder.mkdir()
        (folder / f"{name}.csproj").write_text(PROJECT.format(properties=properties, items=items))
        (folder / "Source.cs").write_text(source)
        return folder

    def dotnet(self, *arguments: str | Path) -> str:
        return self.succeed(*self.clivm, "--with", toolchain.dotnet(), *arguments, **self.environment).stdout

    def test_build_run_and_tools(self) -> None:
        tool = "<PackAsTool>true</PackAsTool><ToolCommandName>greet</ToolCommandName>"
        self.project("library", LIBRARY)
        self.project("app", PROGRAM, EXE + tool, USES_LIBRARY)
        self.succeed(*self.clivm, "--with", toolchain.dotnet(), "pack", "app", "-c", "Debug", "-o", "feed", "-m:2",
                     "-nodeReuse:true", MSBUILDNOINPROCNODE="1", **self.environment)
        self.assert_servers_run_on_clivm("nodemode:1", "VBCSCompiler")
        self.assertEqual(self.dotnet("run", "--project", "app", "--no-build"), "first on clivm\n")

        sdk = toolchain.newest("sdk/10.*/dotnet.dll")
        done = self.succeed(*self.clivm, sdk, "run", "--project", "app", "--no-build", **self.environment)
        self.assertEqual(done.stdout, "first on clivm\n")

        self.environment |= {"DOTNET_CLI_HOME": str(self.folder), "NUGET_PACKAGES": str(self.folder / "packages")}
        self.dotnet("tool", "install", "app", "--global", "--source", "feed")
        done = self.succeed(*self.clivm, "--with", ".dotnet/tools/greet", **self.environment)
        self.assertEqual(done.stdout, "first on clivm\n")
        self.dotnet("tool", "install", "app", "--local", "--create-manifest-if-needed", "--source", "feed")
        self.assertEqual(self.dotnet("greet"), "first on clivm\n")

    def test_vstest_with_coverlet(self) -> None:
        self.project("library", LIBRARY)
        self.project("tests", TESTS, items=USES_LIBRARY + packages(
            "Microsoft.NET.Test.Sdk@18.0.1", "xunit@2.9.3", "xunit.runner.visualstudio@3.1.5",
            "coverlet.collector@6.0.4"))
        self.assertRegex(self.dotnet("test", "tests", "--collect:XPlat Code Coverage"), r"Failed: +0, Passed: +2,")
        [coverage] = self.folder.glob("tests/TestResults/*/coverage.cobertura.xml")
        self.assertIn('lines-covered="1"', coverage.read_text())

        sdk = toolchain.newest("sdk/10.*/dotnet.dll")
        done = self.succeed(*self.clivm, sdk, "test", "tests/bin/Debug/net10.0/tests.dll", **self.environment)
        self.assertRegex(done.stdout, r"Failed: +0, Passed: +2,")

    def test_microsoft_testing_platform_with_coverlet(self) -> None:
        (self.folder / "global.json").write_text(json.dumps({"test": {"runner": "Microsoft.Testing.Platform"}}))
        self.project("library", LIBRARY)
        self.project("tests", TESTS, EXE, USES_LIBRARY + packages("xunit.v3.mtp-v2@3.2.2", "coverlet.MTP@10.1.1"))
        output = self.dotnet("test", "--project", "tests", "--coverlet", "--coverlet-output-format", "cobertura")
        self.assertRegex(output, r"failed: 0\s+succeeded: 2")
        [coverage] = self.folder.glob("**/*cobertura*.xml")
        self.assertIn('lines-covered="1"', coverage.read_text())

    def test_a_file_based_program(self) -> None:
        (self.folder / "app.cs").write_text(PROGRAM)
        self.assertEqual(self.dotnet("run", "app.cs"), "first on clivm\n")
        self.stop_servers()  # The second build calls the compiler server without MSBuild.
        (self.folder / "app.cs").write_text(PROGRAM.replace("first", "second"))
        self.assertEqual(self.dotnet("run", "app.cs"), "second on clivm\n")
        self.assert_servers_run_on_clivm("VBCSCompiler")

    def test_a_compiler_server_on_coreclr_is_not_used(self) -> None:
        (self.folder / "library.cs").write_text(LIBRARY)
        command: list[str | Path] = [toolchain.dotnet(), toolchain.csc_dll(), "-shared", "-keepalive:60", "-t:library",
                                     *(f"-r:{reference}" for reference in toolchain.references()), "library.cs"]
        self.succeed(*command, **self.environment)
        self.succeed(*self.clivm, "--with", *command, **self.environment)
        self.assert_servers_run_on_clivm("VBCSCompiler")

    def test_watch_restarts_the_program(self) -> None:
        source = self.project("app", PROGRAM + WAIT, EXE) / "Source.cs"
        command = [*self.clivm, "--with", toolchain.dotnet(), "watch"]
        with subprocess.Popen(command, cwd=source.parent, env=os.environ | self.environment, stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as watch:
            assert watch.stdout
            deadline = threading.Timer(TIMEOUT_SECONDS, self.stop_servers)
            deadline.start()
            seen = ""
            for line in watch.stdout:
                seen += line
                if "second on" in line:
                    break
                if "first on" in seen and "Waiting for changes" in seen and "first" in source.read_text():
                    source.write_text(PROGRAM.replace("first", "second") + WAIT)
            deadline.cancel()
            self.stop_servers()
        self.assertRegex(seen, r"(?s)first on clivm.*second on clivm")
