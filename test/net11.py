#!/usr/bin/env python3
"""Puts .NET 11 together from Microsoft's packs on NuGet, for the tests, and prints its root.

The root for this machine's own platform also runs CoreCLR 11, as ROOT/dotnet, and has a compiler for net11.0.
"""

from __future__ import annotations

import argparse
import fcntl
import functools
import platform
import shutil
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True
import armhf_library  # noqa: E402
import toolchain  # noqa: E402
from toolchain import NET11_COMPILER, NET11_COMPILER_VERSION, NET11_VERSION  # noqa: E402

CORE = "Microsoft.NETCore.App"
FRAMEWORKS = [CORE, "Microsoft.AspNetCore.App"]
OWN_RID = "linux-arm64" if platform.machine() == "aarch64" else "linux-x64"


def write_root(rid: str, root: Path, scratch: Path) -> None:
    wanted = [(f"{name}.Runtime.{rid}", NET11_VERSION) for name in FRAMEWORKS]
    if rid == OWN_RID:
        wanted += [(f"{CORE}.Ref", NET11_VERSION), (NET11_COMPILER, NET11_COMPILER_VERSION)]
    nuget = armhf_library.restore(wanted, scratch)
    packs = {name: nuget / name.lower() / version for name, version in wanted}

    # A pack keeps assemblies and native libraries apart; an installation has them in one folder.
    for name in FRAMEWORKS:
        folder = root / "shared" / name / NET11_VERSION
        folder.mkdir(parents=True)
        files = packs[f"{name}.Runtime.{rid}"] / "runtimes" / rid
        for file in [*files.glob("lib/*/*"), *files.glob("native/*")]:
            if file.is_file() and file.suffix != ".xml":
                shutil.copy(file, folder)
    resolver = root / "host/fxr" / NET11_VERSION / "libhostfxr.so"
    resolver.parent.mkdir(parents=True)
    (root / "shared" / CORE / NET11_VERSION / resolver.name).replace(resolver)
    if rid == OWN_RID:
        shutil.copy(toolchain.dotnet(), root)  # which only loads that resolver, whatever its own version
        shutil.copytree(packs[f"{CORE}.Ref"] / "ref/net11.0", root / "references",
                        ignore=shutil.ignore_patterns("*.xml"))
        shutil.copytree(packs[NET11_COMPILER] / "tasks/netcore/bincore", root / "compiler")


@functools.cache
def root(rid: str = OWN_RID) -> Path:
    """Made at its first use, and kept beside the built programs."""
    folder = toolchain.cache_folder() / f"dotnet-{NET11_VERSION}-{rid}"
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                Path(scratch, "project").mkdir()
                write_root(rid, Path(scratch, "root"), Path(scratch, "project"))
                Path(scratch, "root").rename(folder)
    return folder


def target(runtime_async: bool) -> toolchain.Target:
    return toolchain.Target("net11-async" if runtime_async else "net11", root())


def add_target_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", choices=["net10", "net11", "net11-async"], default="net10",
                        help="what to compile for, and which dotnet to ask; net11-async turns runtime async on")


def chosen_target(options: argparse.Namespace) -> toolchain.Target:
    return toolchain.NET10 if options.target == "net10" else target(options.target == "net11-async")


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("rid", nargs="?", default=OWN_RID, help=f"the platform (default: {OWN_RID})")
    try:
        print(root(arguments.parse_args().rid))
    except toolchain.BuildError as error:
        sys.exit(str(error))
