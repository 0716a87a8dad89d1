#!/usr/bin/env python3
"""Writes a DOTNET_ROOT with the class library of another platform, from its runtime pack on NuGet."""

from __future__ import annotations

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True
import armhf_library  # noqa: E402
import toolchain  # noqa: E402
from armhf_library import PACK, VERSION  # noqa: E402


def write_library(rid: str, cc: str, folder: Path, scratch: Path) -> None:
    try:
        pack = armhf_library.restore([(PACK + rid, VERSION)], scratch) / (PACK + rid) / VERSION
    except toolchain.BuildError:
        if rid != "linux-arm":
            raise
        print(f"cannot restore the {rid} pack of .NET {VERSION}; ARMv7 is tested on a stand-in library instead")
        armhf_library.write(folder, cc, scratch)
        return
    for pattern in ("*.dll", "*.deps.json", "libSystem.*.so"):
        for file in (pack / "runtimes" / rid).rglob(pattern):
            shutil.copy(file, folder)
    if rid == "linux-musl-x64":
        write_host(pack / "runtimes" / rid / "native", folder, scratch)


def write_host(native: Path, folder: Path, scratch: Path) -> None:
    """Microsoft's host for musl, which runs on this machine too. It wants to see a libcoreclr.so."""
    root = folder.parents[2]
    resolver = root / "host/fxr" / VERSION
    resolver.mkdir(parents=True)
    shutil.copy(native / "libhostfxr.so", resolver)
    for name in ("libhostpolicy.so", "libcoreclr.so", "libclrjit.so"):
        shutil.copy(native / name, folder)
    hosts = "microsoft.netcore.app.host.linux-musl-x64"
    pack = armhf_library.restore([(hosts, VERSION)], scratch) / hosts / VERSION
    shutil.copytree(pack / "runtimes/linux-musl-x64/native", root / "templates")


def write_coreclr(rid: str, cc: str, root: Path, scratch: Path) -> None:
    """Adds the rest of the pack to a root that has its class library, with a `dotnet` to start it."""
    pack = armhf_library.restore([(PACK + rid, VERSION)], scratch) / (PACK + rid) / VERSION
    folder, resolver = root / "shared/Microsoft.NETCore.App" / VERSION, root / "host/fxr" / VERSION
    shutil.copytree(pack / "runtimes" / rid / "native", folder, dirs_exist_ok=True)
    resolver.mkdir(parents=True)
    (folder / "libhostfxr.so").rename(resolver / "libhostfxr.so")
    toolchain.tool([cc, "-o", str(root / "dotnet"), str(Path(__file__).with_name("arm") / "dotnet.c"),
                    f"-L{resolver}", "-lhostfxr", f"-Wl,-rpath,$ORIGIN/host/fxr/{VERSION}"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rid", choices=["linux-arm64", "linux-arm", "linux-musl-x64"])
    parser.add_argument("cc", help="the C compiler for that processor")
    parser.add_argument("root", type=Path)
    parser.add_argument("--coreclr", action="store_true", help="add CoreCLR, as ROOT/dotnet")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        shared = Path(scratch, "root", "shared")
        folder = shared / "Microsoft.NETCore.App" / VERSION
        folder.mkdir(parents=True)
        try:
            write_library(options.rid, options.cc, folder, Path(scratch))
        except toolchain.BuildError as error:
            sys.exit(str(error))
        # clivm reads only the IL of ASP.NET Core, which is the same for every processor.
        (shared / "Microsoft.AspNetCore.App").symlink_to(toolchain.dotnet_root() / "shared/Microsoft.AspNetCore.App")
        shutil.rmtree(options.root, ignore_errors=True)
        shutil.copytree(shared.parent, options.root, symlinks=True)
        if options.coreclr:
            write_coreclr(options.rid, options.cc, options.root, Path(scratch))


if __name__ == "__main__":
    main()
