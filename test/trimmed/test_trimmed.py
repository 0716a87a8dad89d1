"""A program published with PublishTrimmed, whose CoreLib lacks what CoreCLR and the program do not use.

The trimmer and the runtime pack come from NuGet, so this needs the network once.
"""

import shutil
from pathlib import Path

import toolchain
from harness import CLIVM, CommandTest

PROJECT = """<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup>
    <OutputType>Exe</OutputType><TargetFramework>net10.0</TargetFramework><AllowUnsafeBlocks>true</AllowUnsafeBlocks>
    <PublishTrimmed>true</PublishTrimmed><UseCurrentRuntimeIdentifier>true</UseCurrentRuntimeIdentifier>
</PropertyGroup></Project>"""


class Trimmed(CommandTest):
    def compare_with_dotnet(self, **switches: bool) -> None:
        shutil.copy(Path(__file__).with_name("features.cs"), self.folder)
        (self.folder / "features.csproj").write_text(PROJECT)
        self.succeed(toolchain.dotnet(), "publish", "-o", "out", "--disable-build-servers",
                     *(f"-p:{name}={str(value).lower()}" for name, value in switches.items()))
        expected = self.succeed(self.folder / "out/features").stdout
        program = "out/features" if switches.get("PublishSingleFile") else "out/features.dll"
        for tier in "auto", "optimized":
            self.assertEqual(self.succeed(CLIVM, f"--tier={tier}", program).stdout, expected)

    def test_with_features_switched_off(self) -> None:
        self.compare_with_dotnet(EventSourceSupport=False, MetricsSupport=False, InvariantGlobalization=True,
                                 DebuggerSupport=False, UseSystemResourceKeys=True)

    def test_with_features_switched_on(self) -> None:
        self.compare_with_dotnet(EventSourceSupport=True, MetricsSupport=True, InvariantGlobalization=False,
                                 PredefinedCulturesOnly=True)

    def test_as_one_compressed_file(self) -> None:
        self.compare_with_dotnet(PublishSingleFile=True, EnableCompressionInSingleFile=True)
