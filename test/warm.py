#!/usr/bin/env python3
"""Times the [Benchmark] methods of an assembly on clivm and dotnet, once both are warm.

Each benchmark has a process of its own on each runtime. dotnet's wait before it tiers up is cut to 1 ms, so that it
reaches its final, profile-guided code within the warm-up. A benchmark counts if it runs on dotnet and takes 3 ns or
more there. A line gives the ratio, which is below 1 where clivm is ahead, then nanoseconds on clivm and on dotnet.
"""

from __future__ import annotations

import argparse
import os
import re
import statistics
import subprocess
import sys
import zlib
from pathlib import Path

import toolchain

Benchmark = tuple[str, str]  # the names of its type and its method
RUNNER = Path(__file__).resolve().parent / "warm/runner.cs"
SETTINGS = {"DOTNET_TC_CallCountingDelayMs": "1", "DOTNET_GCHeapHardLimit": "0x80000000"}
LEAST_NANOSECONDS = 3
OUTLIER_RATIO = 1.5


def nanoseconds(command: list[str], timeout: float) -> float | None:
    """What the runner prints, or None where it fails."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", env=os.environ | SETTINGS,
                              timeout=timeout, stdin=subprocess.DEVNULL)
        return float(done.stdout.split()[-1]) if done.returncode == 0 else None
    except (subprocess.TimeoutExpired, ValueError, IndexError):
        return None


def choose(benchmarks: list[Benchmark], match: str, per_class: int | None, seed: str) -> list[Benchmark]:
    """A sample that depends on the seed alone. The instantiations of a generic class count as one class."""
    classes: dict[str, list[Benchmark]] = {}
    for benchmark in sorted(benchmarks, key=lambda names: zlib.crc32((seed + "\t".join(names)).encode())):
        if re.search(match, ".".join(benchmark)):
            classes.setdefault(benchmark[0].partition("`")[0], []).append(benchmark)
    return sorted(benchmark for members in classes.values() for benchmark in members[:per_class])


def measure(runtime: list[str], arguments: list[str], timeout: float,
            reruns: int) -> tuple[float | None, float] | None:
    """The best times of clivm, or None where it fails, and of dotnet. None for a benchmark that does not count."""
    ours = theirs = float("inf")
    for _ in range(1 + reruns):
        theirs = min(theirs, nanoseconds([toolchain.dotnet(), *arguments], timeout) or theirs)
        if not LEAST_NANOSECONDS <= theirs < float("inf"):
            return None
        latest = nanoseconds([*runtime, *arguments], 3 * timeout)
        if latest is None:
            return None, theirs
        ours = min(ours, latest)
        if ours <= OUTLIER_RATIO * theirs:
            break
    return ours, theirs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("assembly", type=Path, help="a .dll, or a .cs program to build first")
    parser.add_argument("--runtime", type=toolchain.command_line, required=True, metavar="COMMAND",
                        help="the clivm command")
    parser.add_argument("--match", default="", metavar="REGEX", help="time only those whose TYPE.METHOD matches")
    parser.add_argument("--per-class", type=int, metavar="N", help="time only this many of each class")
    parser.add_argument("--seed", default="", help="picks which ones")
    parser.add_argument("--warm", type=int, default=400, metavar="MS", help="length of the warm-up (default: 400)")
    parser.add_argument("--timeout", type=float, default=20, metavar="SECONDS",
                        help="for one process of dotnet; clivm gets three times as long (default: 20)")
    parser.add_argument("--reruns", type=int, default=0, metavar="N",
                        help=f"while a ratio is over {OUTLIER_RATIO}, time both up to N more times and keep the best")
    options = parser.parse_args()
    assembly = options.assembly.resolve()
    if not assembly.is_file():
        parser.error(f"{options.assembly}: no such file")
    if assembly.suffix == ".cs":
        assembly = toolchain.Program(assembly).build()
    runner = str(toolchain.Program(RUNNER).build())
    listing = subprocess.run([toolchain.dotnet(), runner, "list", assembly], stdout=subprocess.PIPE, text=True)
    if listing.returncode:
        sys.exit(f"cannot list the benchmarks of {assembly}")
    benchmarks = [(owner, name) for owner, name in (line.split("\t") for line in listing.stdout.splitlines())]

    ratios: list[float] = []
    failed = 0
    for benchmark in choose(benchmarks, options.match, options.per_class, options.seed):
        arguments = [runner, "time", str(assembly), *benchmark, str(options.warm)]
        if not (times := measure(options.runtime, arguments, options.timeout, options.reruns)):
            continue
        ours, theirs = times
        if ours is None:
            failed += 1
            print(f"FAILED\t\t{theirs:.1f}\t{'.'.join(benchmark)}", flush=True)
        else:
            ratios.append(ours / theirs)
            print(f"{ours / theirs:.2f}\t{ours:.1f}\t{theirs:.1f}\t{'.'.join(benchmark)}", flush=True)
    if not ratios:
        sys.exit("no benchmark ran on both runtimes")
    outliers = sum(ratio > OUTLIER_RATIO for ratio in ratios)
    print(f"clivm/dotnet: time {statistics.geometric_mean(ratios):.2f} (worst {max(ratios):.2f}), "
          f"{outliers} of {len(ratios)} over {OUTLIER_RATIO}, {failed} failed")
    return int(failed > 0)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except toolchain.BuildError as error:
        sys.exit(f"does not compile:\n{error}")
