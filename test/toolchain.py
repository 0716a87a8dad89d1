"""Finds the .NET 10 SDK and turns one test program into an assembly, with a cache.

docs/testing.md describes the files that make up a program, and its directives.
"""

from __future__ import annotations

import fcntl
import functools
import hashlib
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import quoteattr

# No test is to depend on what ran before it, or to touch the cache of whoever runs it. One that wants a cache names a
# folder of its own.
os.environ["XDG_CACHE_HOME"] = os.devnull
ENVIRONMENT = {"LANG": "C.UTF-8", "LC_ALL": "C.UTF-8", "TZ": "UTC", "TERM": "dumb"}
MONO_LIBRARY = Path("/usr/lib/mono/4.5")
MONO_REFERENCES = ["mscorlib", "System", "System.Core", "System.Numerics"]
RUNTIME_CONFIG = {
    "runtimeOptions": {
        "tfm": "net10.0",
        "framework": {"name": "Microsoft.NETCore.App", "version": "10.0.0"},
    }
}
NET11_VERSION, NET11_COMPILER, NET11_COMPILER_VERSION = "11.0.0", "Microsoft.Net.Compilers.Toolset", "5.12.0"

PROJECT = """<Project Sdk={sdk}>
  <PropertyGroup>
    <OutputType>Exe</OutputType>
    <TargetFramework>net10.0</TargetFramework>
    <AllowUnsafeBlocks>true</AllowUnsafeBlocks>
    <UseAppHost>false</UseAppHost>
    <GenerateProgramFile>false</GenerateProgramFile>
    <NuGetAudit>false</NuGetAudit>
  </PropertyGroup>
  <ItemGroup>{packages}</ItemGroup>
</Project>
"""

# What the .NET 10 SDK needs to be told in order to build for .NET 11.
NET11_PROPERTIES = ["-p:NETCoreAppMaximumVersion=11.0", "-p:AllowMissingPrunePackageData=true"]
NET11_ITEMS = f'<PackageReference Include="{NET11_COMPILER}" Version="[{NET11_COMPILER_VERSION}]" />' + "".join(
    f'<KnownFrameworkReference Include="{name}" TargetFramework="net11.0" RuntimeFrameworkName="{name}" '
    f'DefaultRuntimeFrameworkVersion="{NET11_VERSION}" LatestRuntimeFrameworkVersion="{NET11_VERSION}" '
    f'TargetingPackName="{name}.Ref" TargetingPackVersion="{NET11_VERSION}" />'
    for name in ["Microsoft.NETCore.App", "Microsoft.AspNetCore.App"])


class BuildError(Exception):
    """A program cannot be built; the message is the compiler's output."""


@functools.cache
def dotnet_root() -> Path:
    """The folder that holds `dotnet`, `sdk/10.*` and `shared/`."""
    on_path = shutil.which("dotnet")
    candidates = [os.environ.get("DOTNET_ROOT"), on_path and str(Path(on_path).resolve().parent)]
    for root in filter(None, candidates):
        if any(Path(root).glob("sdk/10.*")):
            return Path(root)
    sys.exit("no .NET 10 SDK: put its `dotnet` on PATH or set DOTNET_ROOT")


def newest(pattern: str) -> Path:
    """The match of `pattern` under the SDK with the highest version numbers."""
    return max(dotnet_root().glob(pattern), key=lambda p: [int(n) for n in re.findall(r"\d+", str(p))])


def dotnet() -> str:
    return str(dotnet_root() / "dotnet")


@functools.cache
def csc_dll() -> Path:
    return newest("sdk/10.*/Roslyn/bincore/csc.dll")


@functools.cache
def references() -> list[Path]:
    return sorted(newest("packs/Microsoft.NETCore.App.Ref/10.*/ref/net10.0").glob("*.dll"))


@functools.cache
def cache_folder() -> Path:
    """Where built programs are kept. They get run, so the folder must be the user's own."""
    folder = Path(tempfile.gettempdir()) / f"clivm-programs-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        sys.exit(f"{folder} belongs to another user: set TMPDIR to a folder of your own")
    return folder


@dataclass(frozen=True)
class Target:
    """What programs are compiled for. net11.py makes those of .NET 11."""

    name: str
    net11_root: Path | None = None

    @property
    def features(self) -> list[str]:
        return ["runtime-async=on"] if self.name == "net11-async" else []

    @property
    def output_suffixes(self) -> list[str]:
        """Of the files that may hold a program's expected output; the first that exists does."""
        suffixes = [".net11-async.out", ".net11.out", ".out"]
        return suffixes[suffixes.index(f".{self.name}.out"):] if self.net11_root else [".out"]

    def dotnet(self) -> str:
        return str(self.net11_root / "dotnet") if self.net11_root else dotnet()

    def compiler(self) -> Path:
        return self.net11_root / "compiler/csc.dll" if self.net11_root else csc_dll()

    def references(self) -> list[Path]:
        return sorted(self.net11_root.glob("references/*.dll")) if self.net11_root else references()

    def runtime_config(self) -> object:
        framework = {"name": "Microsoft.NETCore.App", "version": NET11_VERSION}
        return {"runtimeOptions": {"tfm": "net11.0", "framework": framework}} if self.net11_root else RUNTIME_CONFIG

    def environment(self) -> dict[str, str]:
        return {"DOTNET_ROOT": str(self.net11_root)} if self.net11_root else {}


NET10 = Target("net10")


def command_line(text: str) -> list[str]:
    """The words of a shell-quoted command, which then works from any folder."""
    words = shlex.split(text)
    executable = words and shutil.which(words[0])
    if not executable:
        sys.exit(f"{text!r} is not a command")
    return [os.path.abspath(executable), *words[1:]]


def tool(command: list[str]) -> None:
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise BuildError(f"{command[0]}: {error.strerror}") from error
    if done.returncode:
        raise BuildError(done.stdout + done.stderr)


def csc(source: Path, output: Path, refs: list[Path], flags: list[str], target: Target = NET10) -> None:
    # The compiler server makes each compilation after the first several times faster.
    tool([dotnet(), str(target.compiler()), "-shared", "-keepalive:10", "-nologo", "-noconfig", "-nostdlib", "-unsafe",
          "-warn:0", "-deterministic", "-optimize+", f"-out:{output}", *flags,
          *(f"-features:{feature}" for feature in target.features), *(f"-r:{r}" for r in refs), str(source)])


def msbuild(source: Path, folder: Path, sdk: str, packages: list[str], target: Target = NET10) -> None:
    """Builds `source` as a user would, into `folder`; each package is NAME@VERSION."""
    items = "".join(f"<PackageReference Include={quoteattr(name)} Version={quoteattr(f'[{version}]')} />"
                    for name, _, version in (package.partition("@") for package in packages))
    properties = [f"-p:Features={feature.replace('=', '%3D')}" for feature in target.features]
    project = PROJECT.format(sdk=quoteattr(sdk), packages=items + (NET11_ITEMS if target.net11_root else ""))
    if target.net11_root:
        project = project.replace("net10.0", "net11.0")
        properties += NET11_PROPERTIES
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copy(source, scratch)
        Path(scratch, f"{source.stem}.csproj").write_text(project)
        tool([dotnet(), "build", scratch, "-c", "Release", "-o", str(folder), "-v:q", "--disable-build-servers",
              *properties])


@dataclass(frozen=True)
class Run:
    """What one process did."""

    status: int | None  # as a shell reports it; None where the time ran out
    stdout: bytes
    stderr: str
    seconds: float


@dataclass(frozen=True)
class Program:
    source: Path
    target: Target = NET10

    @property
    def name(self) -> str:
        return f"{self.source.parent.name}/{self.source.stem}"

    def sibling(self, suffix: str) -> Path:
        return self.source.with_name(self.source.stem + suffix)

    def expected_output(self) -> Path:
        files = [self.sibling(suffix) for suffix in self.target.output_suffixes]
        return next((file for file in files if file.exists()), files[-1])

    def record_output(self, output: bytes) -> None:
        """A target has a file of its own only where its output differs from that of the targets before it."""
        own = self.sibling(self.target.output_suffixes[0])
        own.unlink(missing_ok=True)
        other = self.expected_output()
        if not other.exists() or other.read_bytes() != output:
            (own if other.exists() else other).write_bytes(output)

    def directives(self, key: str) -> list[str]:
        header = re.match(r"(?://.*\n)*", self.source.read_text(encoding="utf-8-sig", errors="replace"))
        assert header
        return re.findall(rf"^// {key}: *(.*)$", header.group(), re.MULTILINE)

    def words(self, key: str) -> list[str]:
        return [word for line in self.directives(key) for word in shlex.split(line)]

    def build(self, cc: str = "cc", for_mono: bool = False) -> Path:
        """Compiles the program unless the cache has it; returns the assembly's path."""
        library, native = self.sibling(".lib.cs"), self.sibling(".c")
        inputs = [p.read_bytes() for p in (self.source, library, native) if p.exists()]
        has_pdb = any(flag.startswith("-debug") for flag in self.words("csc"))  # which holds the source's path
        name = self.source if has_pdb else self.source.stem
        variant = f"{name} {cc if native.exists() else ''} {for_mono} {self.target.compiler()}"
        if any(b"async" in text or b"await" in text for text in inputs):
            variant += "".join(self.target.features)
        folder = cache_folder() / hashlib.sha256(b"\0".join([variant.encode(), *inputs])).hexdigest()[:20]
        assembly = folder / f"{self.source.stem}.dll"
        folder.mkdir(exist_ok=True)
        with open(folder / ".lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (folder / ".built").exists():
                self._compile(assembly, cc, for_mono)
                (folder / ".built").touch()
        return assembly

    def _compile(self, assembly: Path, cc: str, for_mono: bool) -> None:
        if self.words("package") or self.words("sdk"):
            sdk = next(iter(self.words("sdk")), "Microsoft.NET.Sdk")
            msbuild(self.source, assembly.parent, sdk, self.words("package"), self.target)
            return
        refs = [MONO_LIBRARY / f"{name}.dll" for name in MONO_REFERENCES] if for_mono else self.target.references()
        if (library := self.sibling(".lib.cs")).exists():
            csc(library, assembly.with_suffix(".lib.dll"), refs, ["-target:library"], self.target)
            refs = [*refs, assembly.with_suffix(".lib.dll")]
        if (native := self.sibling(".c")).exists():
            shared_object = assembly.with_name(f"lib{self.source.stem}.so")
            tool([cc, "-shared", "-fPIC", "-O1", "-pthread", "-o", str(shared_object), str(native), "-lm"])
        if self.source.suffix == ".il":
            tool(["ilasm", "/quiet", f"/output:{assembly}", str(self.source)])
        else:
            csc(self.source, assembly, refs, ["-target:exe", *self.words("csc")], self.target)
        assembly.with_suffix(".runtimeconfig.json").write_text(json.dumps(self.target.runtime_config()))

    def run(self, command: list[str], timeout: float, cache: Path | None = None) -> Run:
        """Runs `command` in an empty folder, with the program's arguments, environment and input."""
        settings = {name: value for name, _, value in (word.partition("=") for word in self.words("env"))}
        settings = self.target.environment() | settings | ({"XDG_CACHE_HOME": str(cache)} if cache else {})
        stdin = self.sibling(".in").read_bytes() if self.sibling(".in").exists() else b""
        pipe = subprocess.PIPE
        with tempfile.TemporaryDirectory() as scratch:
            start = time.perf_counter()
            # In a session of its own, so that a time limit also ends what the program started.
            with subprocess.Popen([*command, *self.words("args")], stdin=pipe, stdout=pipe, stderr=pipe, cwd=scratch,
                                  env=os.environ | ENVIRONMENT | settings, start_new_session=True) as child:
                status: int | None = None
                try:
                    stdout, stderr = child.communicate(stdin, timeout)
                    status = child.returncode if child.returncode >= 0 else 128 - child.returncode
                except subprocess.TimeoutExpired as late:
                    stdout, stderr = late.stdout or b"", late.stderr or b""
                finally:
                    if status is None:
                        os.killpg(child.pid, signal.SIGKILL)
            return Run(status, stdout, stderr.decode(errors="replace"), time.perf_counter() - start)


def fill_cache(runtime: list[str], cache: Path) -> None:
    """Waits until the cache has what the runs so far have left for it."""
    subprocess.run([*runtime, "--fill-cache"], check=True, env=os.environ | {"XDG_CACHE_HOME": str(cache)})


def programs(paths: list[Path], target: Target = NET10) -> list[Program]:
    """The programs that `paths` name: files, or folders searched in depth."""
    for path in paths:
        if not path.exists():
            sys.exit(f"{path}: no such file or folder")
    files = [f for p in paths for f in (sorted(p.rglob("*")) if p.is_dir() else [p])]
    found = [Program(f.resolve(), target) for f in files
             if f.suffix in (".cs", ".il") and not f.name.endswith(".lib.cs")]
    found = [program for program in found if program.directives("target") in ([], [target.name])]
    if not found:
        sys.exit("no programs in " + " ".join(map(str, paths)))
    return found
