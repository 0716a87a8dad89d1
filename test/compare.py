#!/usr/bin/env python3
"""Times benchmark programs on clivm, dotnet and Mono in turn; prints medians and ratios.

Time is the whole process's wall time, memory its peak resident set, and stall the longest
gap that the program reports on standard error. A run whose output differs from NAME.out
is a failure, not a time. Ratios are geometric means; below 1 favours the first runtime.
Each run has an empty cache, unless --primed is given.
"""

from __future__ import annotations

import argparse
import re
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

import net11
import toolchain
from toolchain import Program

Figures = dict[str, float]
PRIMING_RUNS = 3
UNITS = {"time": "{:.3f} s", "memory": "{:.1f} MiB", "stall": "{:.1f} ms"}


def measure(program: Program, command: list[str], timeout: float, cache: Path | None) -> Figures | None:
    """One run's figures, or None where it failed."""
    with tempfile.NamedTemporaryFile("r") as peak, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as empty:
        # GNU time reads the peak: a child of this script would inherit Python's own.
        run = program.run(["/usr/bin/time", "-f", "%M", "-o", peak.name, *command], timeout, cache or Path(empty))
        if run.status != 0 or run.stdout != program.expected_output().read_bytes():
            return None
        figures = {"time": run.seconds, "memory": int(peak.read()) / 1024}
    if stall := re.search(r"max stall ([\d.]+) ms", run.stderr):
        figures["stall"] = max(float(stall[1]), 0.01)
    return figures


def medians(runs: list[Figures | None]) -> Figures | None:
    good = [run for run in runs if run]
    if len(good) < len(runs):
        return None
    return {key: statistics.median(run[key] for run in good) for key in good[0]}


def compare(program: Program, runtimes: dict[str, list[str]], runs: int, timeout: float,
            cache: Path | None) -> dict[str, Figures | None]:
    """Each runtime's medians. The runtimes take turns, so that a change of load falls on all alike."""
    commands = {name: [*command, str(program.build(for_mono=name == "mono"))] for name, command in runtimes.items()
                if name != "mono" or program.directives("mono") != ["no"]}
    for _ in range(PRIMING_RUNS):
        if cache and "clivm" in commands:
            measure(program, commands["clivm"], timeout, cache)
            toolchain.fill_cache(runtimes["clivm"], cache)
    rounds = [{name: measure(program, command, timeout, cache) for name, command in commands.items()}
              for _ in range(runs)]
    return {name: medians([one_round[name] for one_round in rounds]) for name in commands}


def show(figures: Figures | None) -> str:
    return ", ".join(UNITS[key].format(value) for key, value in figures.items()) if figures else "FAILED"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a program, or a folder of them")
    parser.add_argument("--runtime", type=toolchain.command_line, metavar="COMMAND",
                        help="the clivm command; without it, only the peers run")
    net11.add_target_option(parser)
    parser.add_argument("--no-mono", action="store_true", help="leave Mono out")
    parser.add_argument("--runs", type=int, default=3, metavar="N", help="runs of each program (default: 3)")
    parser.add_argument("--timeout", type=float, default=120, metavar="SECONDS", help="for one run (default: 120)")
    parser.add_argument("--primed", action="store_true", help="keep one cache, and first run each program three times")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be positive")
    runtimes = {"clivm": options.runtime} if options.runtime else {}
    target = net11.chosen_target(options)
    runtimes["dotnet"] = [target.dotnet()]
    if shutil.which("mono") and not options.no_mono and target == toolchain.NET10:
        runtimes["mono"] = ["mono"]
    subject, *peers = runtimes

    ratios: dict[str, dict[str, list[float]]] = {peer: {} for peer in peers}
    failed = 0
    kept = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    cache = Path(kept.name) if options.primed else None
    for program in toolchain.programs(options.paths, target):
        results = compare(program, runtimes, options.runs, options.timeout, cache)
        failed += not all(results.values())
        print(f"{program.source.stem:22}" + " | ".join(f"{n} {show(f)}" for n, f in results.items()), flush=True)
        for peer in peers:
            if (ours := results[subject]) and (theirs := results.get(peer)):
                for key in ours:
                    ratios[peer].setdefault(key, []).append(ours[key] / theirs[key])

    for peer, by_figure in ratios.items():
        summary = [f"{key} {statistics.geometric_mean(values):.2f} (worst {max(values):.2f})"
                   for key, values in by_figure.items()]
        print(f"{subject}/{peer}: " + ", ".join([*summary, f"{failed} failed"]))
    return int(failed > 0)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except toolchain.BuildError as error:
        sys.exit(f"does not compile:\n{error}")
