"""Writes a stand-in for the linux-arm .NET 10 class library, for tests, from Microsoft's other runtime packs.

Only CoreLib differs between processors. The members that change from its win-x64 build to its win-x86 build
are the ones that depend on the pointer size, so the stand-in is the linux-x64 CoreLib with those members
taken from win-x86. The shims are .NET 8's for linux-arm, behind armhf_library.c.
docs/arm.md says how close this comes to the real library.
"""

from __future__ import annotations

import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import toolchain

VERSION, SHIM_VERSION = "10.0.12", "8.0.6"
PACK = "microsoft.netcore.app.runtime."
ILASM, ILDASM = "runtime.linux-x64.microsoft.netcore.ilasm", "runtime.linux-x64.microsoft.netcore.ildasm"
CORELIB = "System.Private.CoreLib.dll"
EXTENDED_SHIMS = ["libSystem.Native.so", "libSystem.IO.Compression.Native.so"]

# The trimmer writes IntPtr.Size in this long form, which the C# compiler never uses for a small number.
POINTER_SIZE = re.compile(r"(ldc\.i4 +)0x8$", re.MULTILINE)
# These have no instructions on ARM. The linux-arm64 build has the bodies that say so.
X86_ONLY = re.compile(r"System\.Runtime\.Intrinsics\.(X86\.|Vector(256|512)::.*get_IsHardwareAccelerated)")
WINDOWS_CALL = re.compile(r"Interop/|pinvokeimpl")
# These name the platform, so the Linux body stays, with one constant changed.
CONSTANTS = {
    r"RuntimeInformation::.*get_ProcessArchitecture\(": ("ldc.i4.1", "ldc.i4.2"),
    r"Environment::.*get_Is64BitOperatingSystem\(": ("ldc.i4.1", "ldc.i4.0"),
}

# An assembly's IL text in order. A class gives its opening, its fields, each member and its closing.
Members = dict[str, str]


def restore(packages: list[tuple[str, str]], scratch: Path) -> Path:
    """Downloads the packages; returns NuGet's folder."""
    items = "".join(f'<PackageDownload Include="{name}" Version="[{version}]" />' for name, version in packages)
    (scratch / "packs.csproj").write_text(toolchain.PROJECT.format(sdk='"Microsoft.NET.Sdk"', packages=items))
    toolchain.tool([toolchain.dotnet(), "restore", str(scratch)])
    query = [toolchain.dotnet(), "msbuild", str(scratch), "-getProperty:NuGetPackageRoot"]
    return Path(subprocess.check_output(query, text=True).strip())


def program(package: Path, name: str) -> str:
    path = next(package.rglob(name))
    path.chmod(0o755)
    return str(path)


def through(first: str, lines: Iterator[str], last: str) -> str:
    """`first` and the following lines, up to the one that starts with `last` at the same depth."""
    end = first[: len(first) - len(first.lstrip())] + last
    taken = [first]
    while not taken[-1].startswith(end):
        taken.append(next(lines))
    return "".join(taken)


def disassemble(ildasm: str, pack: Path, output: Path) -> Members:
    toolchain.tool([ildasm, str(next(pack.rglob(CORELIB))), "-utf8", f"-out={output}"])
    members: Members = {}
    classes: list[str] = []
    lines = iter(output.read_text(encoding="utf-8-sig").splitlines(keepends=True))
    for line in lines:
        word, owner = line.lstrip(), "/".join(classes)
        if word.startswith(".class "):
            opening = through(line, lines, "{")
            classes.append(re.findall(r"\.class (?:[a-z]+ )*((?:'[^']*'|[^\s<'])+)", opening)[0])
            members["/".join(classes) + "::opening"] = opening
            members["/".join(classes) + "::fields"] = ""
        elif word.startswith((".method ", ".property ", ".event ")):
            text = through(line, lines, "}")
            header = re.sub(r"\) (cil|runtime) managed.*", ")", " ".join(text.partition("{\n")[0].split()))
            members[f"{owner}::{header}"] = text
        elif word.startswith("} // end of class"):
            members[f"{owner}::closing"] = line
            classes.pop()
        elif classes:
            members[f"{owner}::fields"] += line if word else ""
        elif not word.startswith((".imagebase", ".stackreserve", ".corflags")):
            members[f"line {len(members)}"] = line
    return members


def narrow(linux: Members, arm64: Members, win64: Members, win32: Members) -> str:
    """The IL text of `linux` for 32-bit ARM."""
    added: Members = {}
    for key, text in win32.items():
        if "::.method" in key and key not in win64 and not WINDOWS_CALL.search(text):
            closing = key.partition("::")[0] + "::closing"
            added[closing] = added.get(closing, "") + text
    parts = []
    for key, text in linux.items():
        constant = next((change for name, change in CONSTANTS.items() if re.search(name, key)), None)
        if constant:
            text = text.replace(*constant)
        elif X86_ONLY.match(key) and "::.method" in key:
            text = arm64.get(key, text)
        elif "::" in key and text == win64.get(key):
            text = win32.get(key, text)
        else:
            text = POINTER_SIZE.sub(r"\g<1>0x4", text)
        parts += [added.get(key, ""), text]
    return "".join(parts)


def write_corelib(tools: Path, packs: list[Path], scratch: Path, output: Path) -> None:
    """`packs` are the arguments of `narrow`. The first is read last, so that its resources stay in `scratch`."""
    ildasm = program(tools / ILDASM / VERSION, "ildasm")
    source = scratch / "corelib.il"
    builds = [disassemble(ildasm, pack, source) for pack in reversed(packs)]
    source.write_text(narrow(*reversed(builds)), encoding="utf-8-sig")
    ilasm = program(tools / ILASM / VERSION, "ilasm")
    subprocess.run([ilasm, "-dll", "-quiet", "-det", f"-output={output}", source.name], cwd=scratch, check=True)


def write_shims(pack: Path, cc: str, folder: Path) -> None:
    """An extended shim exports the newer functions, and reaches the rest through the old one that it needs."""
    source = Path(__file__).resolve().with_suffix(".c")
    for shim in pack.rglob("libSystem.*.so"):
        if shim.name not in EXTENDED_SHIMS:
            shutil.copy(shim, folder)
            continue
        old_name = shim.name.replace("libSystem", "libLegacy")
        (folder / old_name).write_bytes(shim.read_bytes().replace(shim.name.encode(), old_name.encode()))
        toolchain.tool([cc, "-shared", "-fPIC", "-O2", "-o", str(folder / shim.name), str(source),
                        "-Wl,--no-as-needed,-rpath,$ORIGIN", str(folder / old_name)])


def write(folder: Path, cc: str, scratch: Path) -> None:
    names = [PACK + rid for rid in ("linux-x64", "linux-arm64", "win-x64", "win-x86")]
    wanted = [(name, VERSION) for name in (*names, ILASM, ILDASM)] + [(PACK + "linux-arm", SHIM_VERSION)]
    nuget = restore(wanted, scratch)
    packs = [nuget / name / VERSION for name in names]
    for file in packs[0].glob("runtimes/*/lib/*/*"):
        shutil.copy(file, folder)
    write_corelib(nuget, packs, scratch, folder / CORELIB)
    write_shims(nuget / (PACK + "linux-arm") / SHIM_VERSION, cc, folder)
