#!/usr/bin/env python3
"""Runs programs on a runtime and compares their output and exit status with .NET's.

The last line is `N passed, N failed`. The status is 0 if every failure is a known one.
"""

from __future__ import annotations

import argparse
import difflib
import os
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import net11
import reports
import toolchain
from reports import Result
from toolchain import Program, Run

DIFF_LINES = 12
STDERR_CHARACTERS = 1000


@dataclass(frozen=True)
class Expected:
    status: int
    stdout: bytes
    stderr_texts: list[str]


class Unjudgeable(Exception):
    """There is nothing to compare the program's run with."""


def expectation(program: Program, assembly: Path, options: argparse.Namespace) -> Expected:
    """What the program must do, by its files or by a run on dotnet."""
    status = int(next(iter(program.directives("exit")), 0))
    if options.oracle or options.record:
        run = program.run([*options.dotnet, str(assembly)], options.timeout)
        if run.status is None:
            raise Unjudgeable(f"no end within {options.timeout:g} s on dotnet")
        if options.oracle:
            return Expected(run.status, run.stdout, program.directives("stderr"))
        if run.status != status:
            raise Unjudgeable(f"exit status {run.status} on dotnet, expected {status}\n{run.stderr}")
        program.record_output(run.stdout)
    recorded = program.expected_output()
    if not recorded.exists():
        raise Unjudgeable(f"{recorded.name} is missing; use --record or --oracle")
    return Expected(status, recorded.read_bytes(), program.directives("stderr"))


def fault_of(run: Run, expected: Expected) -> str:
    """How `run` falls short, or an empty string."""
    errors = run.stderr[:STDERR_CHARACTERS]
    if run.status is None:
        return f"no end within the time limit\n{errors}"
    if run.status != expected.status:
        return f"exit status {run.status}, expected {expected.status}\n{errors}"
    for text in expected.stderr_texts:
        if text not in run.stderr:
            return f"standard error lacks {text!r}\n{errors}"
    if run.stdout == expected.stdout:
        return ""
    want, got = (data.decode(errors="backslashreplace").split("\n") for data in (expected.stdout, run.stdout))
    difference = list(difflib.unified_diff(want, got, "expected", "got", lineterm="", n=0))
    return "\n".join(["output differs", *difference[:DIFF_LINES]])


def check(program: Program, options: argparse.Namespace, known: str) -> Result:
    try:
        assembly = program.build(options.cc)
        expected = expectation(program, assembly, options)
        for number in range(1, options.runs + 1):
            run = program.run([*options.runtime, str(assembly)], options.timeout, options.cache)
            if fault := fault_of(run, expected).rstrip():
                return Result(program.name, f"run {number}: {fault}" if options.cache else fault, run.seconds, known)
            if options.cache and number < options.runs:
                toolchain.fill_cache(options.runtime, options.cache)
        return Result(program.name, "", run.seconds, known)
    except toolchain.BuildError as error:
        fault = f"does not compile\n{error}"
    except Unjudgeable as error:
        fault = str(error)
    except ValueError as error:
        fault = f"a directive is malformed: {error}"
    return Result(program.name, fault.rstrip(), 0, known)


def known_failures(path: Path) -> dict[str, str]:
    """Reads lines of the form `AREA/NAME: reason`; `#` starts a comment line."""
    known = {}
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        if line.strip() and not line.startswith("#"):
            name, _, reason = line.partition(":")
            if not reason.strip():
                sys.exit(f"{path}:{number}: expected `AREA/NAME: reason`")
            known[name.strip()] = reason.strip()
    return known


def announce(result: Result, verbose: bool) -> None:
    if result.fault and result.known:
        print(f"KNOWN {result.name}: {result.known} ({result.summary})", flush=True)
    elif result.fault:
        print(f"FAIL {result.name}: " + result.fault.replace("\n", "\n    "), flush=True)
    elif result.known:
        print(f"PASS {result.name}, though listed as a known failure", flush=True)
    elif verbose:
        print(f"PASS {result.name} ({result.seconds:.2f} s)", flush=True)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a program, or a folder of them")
    parser.add_argument("--runtime", type=toolchain.command_line, metavar="COMMAND",
                        help="the command that runs an assembly (default: dotnet)")
    net11.add_target_option(parser)
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--oracle", action="store_true", help="expect what dotnet does, instead of NAME.out")
    source.add_argument("--record", action="store_true", help="first write each NAME.out from dotnet's output")
    parser.add_argument("--dotnet", type=toolchain.command_line, metavar="COMMAND",
                        help="the dotnet for those two (default: the SDK's)")
    parser.add_argument("--known-failures", type=Path, metavar="FILE", help="programs whose failure is tolerated")
    parser.add_argument("--tap", type=Path, metavar="FILE", help="write the results as TAP")
    parser.add_argument("--junit", type=Path, metavar="FILE", help="write the results as JUnit XML")
    parser.add_argument("--cc", default="cc", help="the compiler for NAME.c (default: cc)")
    parser.add_argument("--timeout", type=float, default=60, metavar="SECONDS", help="for one program (default: 60)")
    parser.add_argument("--cache", type=Path, metavar="DIR", help="let clivm keep its cache here (default: none)")
    parser.add_argument("--runs", type=int, default=1, metavar="N", help="of each program; all must pass (default: 1)")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), metavar="N",
                        help="programs to run at once (default: one for each processor)")
    parser.add_argument("-v", "--verbose", action="store_true", help="name the programs that pass, too")
    options = parser.parse_args()
    if options.jobs < 1 or options.runs < 1 or options.timeout <= 0:
        parser.error("--jobs, --runs and --timeout must be positive")
    options.cache = options.cache and options.cache.absolute()
    options.target = net11.chosen_target(options)
    options.dotnet = options.dotnet or [options.target.dotnet()]
    options.runtime = options.runtime or options.dotnet
    return options


def main() -> int:
    options = parse_options()
    known = known_failures(options.known_failures) if options.known_failures else {}
    results = []
    programs = toolchain.programs(options.paths, options.target)
    with ThreadPoolExecutor(options.jobs) as pool:
        for result in pool.map(lambda p: check(p, options, known.get(p.name, "")), programs):
            announce(result, options.verbose)
            results.append(result)

    if options.tap:
        options.tap.write_text(reports.tap(results), encoding="utf-8")
    if options.junit:
        options.junit.write_text(reports.junit(results, shlex.join(options.runtime)), encoding="utf-8")
    failures = [result for result in results if result.fault]
    tolerated = sum(bool(result.known) for result in failures)
    if tolerated:
        print(f"{options.known_failures} lists {tolerated} of the failures")
    print(f"{len(results) - len(failures)} passed, {len(failures)} failed")
    return int(len(failures) > tolerated)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except OSError as error:
        sys.exit(f"{error.filename}: {error.strerror}")
