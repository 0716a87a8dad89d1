#!/usr/bin/env python3
"""Runs random C# programs under `dotnet` and under clivm's tiers, and reports the seeds on which they differ."""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import toolchain
from random_csharp import assembly_source

MODES = ["--tier=baseline", "--tier=optimized", "--tier=optimized --stress=gc", "--stress=tier", "--stress=tier,deopt"]


def build(seeds: range, folder: Path) -> Path:
    source = folder / f"random{seeds.start}.cs"
    assembly = source.with_suffix(".dll")
    text = assembly_source(seeds)
    if assembly.exists() and source.exists() and source.read_text() == text:
        return assembly
    assembly.unlink(missing_ok=True)
    source.write_text(text)
    toolchain.csc(source, assembly, toolchain.references(), ["-target:exe"])
    assembly.with_suffix(".runtimeconfig.json").write_text(json.dumps(toolchain.RUNTIME_CONFIG))
    return assembly


def output_of(command: list[str], timeout: float) -> tuple[list[str], str]:
    """The lines that it printed, and what went wrong, if anything did."""
    try:
        done = subprocess.run(command, capture_output=True, timeout=timeout)
    except subprocess.TimeoutExpired as late:
        return (late.stdout or b"").decode().splitlines(), "timed out"
    complaint = done.stderr.decode(errors="replace").partition("\n")[0]
    return done.stdout.decode().splitlines(), f"status {done.returncode}: {complaint}" if done.returncode else ""


def failures_in(seeds: range, assembly: Path, commands: list[list[str]], timeout: float) -> set[int]:
    expected, trouble = output_of([toolchain.dotnet(), str(assembly)], timeout)
    if trouble:
        sys.exit(f"dotnet could not run {assembly}: {trouble}")
    failed: set[int] = set()
    for command in commands:
        actual, trouble = output_of([*command, str(assembly)], timeout)
        differing = [seed for seed, wanted, got in zip(seeds, expected, actual) if wanted != got]
        for seed in differing:
            print(f"seed {seed} differs under {' '.join(command[1:])}", flush=True)
        if trouble:
            print(f"seed {seeds.start + len(actual)} ends the run under {' '.join(command[1:])}: {trouble}", flush=True)
        failed.update(differing, seeds[min(len(actual), len(seeds) - 1):] if trouble else [])
    return failed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runtime", default="build/clivm", help="the command that runs an assembly")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100, help="how many programs to run")
    parser.add_argument("--batch", type=int, default=100, help="how many go in one assembly")
    parser.add_argument("--timeout", type=float, default=300, help="seconds for one run of an assembly")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the assemblies for another run")
    options = parser.parse_args()
    if options.first < 0 or options.count < 1 or options.batch < 1:
        parser.error("seeds begin at 0, and --count and --batch at 1")
    commands = [toolchain.command_line(f"{options.runtime} {mode}") for mode in MODES]

    failed = 0
    end = options.first + options.count
    for first in range(options.first, end, options.batch):
        seeds = range(first, min(first + options.batch, end))
        with tempfile.TemporaryDirectory() as scratch:
            folder = options.keep or Path(scratch)
            folder.mkdir(parents=True, exist_ok=True)
            failed += len(failures_in(seeds, build(seeds, folder), commands, options.timeout))
    print(f"{options.count - failed} passed, {failed} failed")
    return failed > 0


if __name__ == "__main__":
    sys.exit(main())
