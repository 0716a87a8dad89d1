#!/usr/bin/env python3
"""Runs fuzzers from seeds that it makes out of the test programs.

Without --seconds, each does a fixed number of runs from a fixed seed. With it, the corpus
in build/fuzz/corpus grows from run to run. Inputs that fail are kept in build/fuzz/findings.
"""

from __future__ import annotations

import argparse
import os
import shutil
import struct
import subprocess
import sys
import time
import zlib
from pathlib import Path

import toolchain

TESTS = Path(__file__).parent
MAX_SEED_BYTES = 10_000

# The runs of a short check, and of one process in a long one: loaded types are never freed.
RUNS = {"assembly": (300, 5_000), "image": (3_000, 300_000), "native": (3_000, 30_000),
        "pdb": (3_000, 300_000)}
DEFAULT_RUNS = (30_000, 1_000_000)


def debug_build(folder: Path, kind: str) -> Path:
    assembly = folder / kind / "cli_tool.dll"
    assembly.parent.mkdir(parents=True, exist_ok=True)
    toolchain.csc(TESTS / "bench/startup/cli_tool.cs", assembly, toolchain.references(), [f"-debug:{kind}"])
    return assembly


def native_images(folder: Path, program: Path) -> list[bytes]:
    """Made by the release build; the harness puts its own build id in."""
    cache = (folder / "cache").resolve()
    shutil.rmtree(cache, ignore_errors=True)
    subprocess.run([folder.parent / "clivm", "--make-image", program], check=True, stdout=subprocess.DEVNULL,
                   env=os.environ | {"XDG_CACHE_HOME": str(cache)})
    return [image.read_bytes() for image in cache.glob("clivm/*")]


def single_file(contents: bytes) -> bytes:
    """The least that passes for an apphost, with a stored file and a deflated one."""
    signature = bytes.fromhex("8b1202b96a612038727b930214d7a03213f5b9e6efae3318ee3b2dce24b36aae")
    variables, deflated = signature + b"app.dll".ljust(1025, b"\0"), zlib.compress(contents, wbits=-15)
    header = b"\x7fELF\2".ljust(32, b"\0") + struct.pack("<Q14xHH6x", 64, 56, 1)
    segment = struct.pack("<IIQ16xQ16x", 1, 6, 120, 8 + len(variables))
    start = 128 + len(variables)
    manifest = (struct.pack("<III", 6, 0, 2) + b"\2id" + bytes(40)
                + struct.pack("<3QB", start, len(contents), 0, 1) + b"\7app.dll"
                + struct.pack("<3QB", start + len(contents), len(contents), len(deflated), 2) + b"\6a/b.so")
    files = contents + deflated
    return header + segment + struct.pack("<Q", start + len(files)) + variables + files + manifest


def subject(name: str, with_pdb: Path) -> Path:
    """The program that the harness starts from. An image names every kind of entity if it has arrays of a rank."""
    if name != "native":
        return with_pdb
    [program] = toolchain.programs([TESTS / "programs/core/arrays_multidimensional.cs"])
    return program.build()


def seeds(name: str, folder: Path, with_pdb: Path) -> list[bytes]:
    if name == "native":
        return native_images(folder, subject(name, with_pdb))
    if name == "pdb":
        return [with_pdb.with_suffix(".pdb").read_bytes()]
    if name == "request":
        return [struct.pack("<6I", 0, 0, 0, 2, 1, 0) + b"clivm\0app.dll\0TZ=UTC\0"]
    if name == "apphost":
        return [single_file(with_pdb.read_bytes()[:200])]
    if name == "bundle":
        contents = with_pdb.read_bytes()[:600]
        packed = zlib.compress(contents)
        return [2 * (struct.pack("<3I", 8, len(contents), len(packed)) + b"app.dll\0" + packed),
                struct.pack("<3I", 8, len(contents), 0) + b"app.dll\0" + contents]
    programs = toolchain.programs([TESTS / "programs" / area for area in ("core", "faults", "interop", "optimizer")])
    assemblies = [program.build().read_bytes() for program in programs]
    return [debug_build(folder, "embedded").read_bytes(), *(a for a in assemblies if len(a) <= MAX_SEED_BYTES)]


def fuzz(fuzzer: Path, seconds: float | None, with_pdb: Path) -> bool:
    folder, name = fuzzer.parent.parent, fuzzer.name
    corpus = folder / ("corpus" if seconds else "short") / name
    if not seconds:
        shutil.rmtree(corpus, ignore_errors=True)
    corpus.mkdir(parents=True, exist_ok=True)
    (folder / "findings").mkdir(exist_ok=True)
    for number, seed in enumerate(seeds(name, folder, with_pdb)):
        (corpus / f"seed-{number}").write_bytes(seed)

    short_runs, long_runs = RUNS.get(name, DEFAULT_RUNS)
    environment = os.environ | {"FUZZ_ASSEMBLY": str(subject(name, with_pdb)), "ASAN_OPTIONS": "detect_leaks=0",
                                "UBSAN_OPTIONS": "print_stacktrace=1"}
    end, runs = time.monotonic() + (seconds or 0), 0
    while not runs or time.monotonic() < end:
        limits = ([f"-runs={long_runs}", f"-max_total_time={int(end - time.monotonic()) + 1}"] if seconds
                  else [f"-runs={short_runs}", "-seed=1"])
        done = subprocess.run([fuzzer, *limits, "-timeout=60", "-rss_limit_mb=4096", "-print_final_stats=1",
                               f"-artifact_prefix={folder}/findings/{name}-", corpus],
                              env=environment, stderr=subprocess.PIPE, text=True, errors="replace")
        if done.returncode:
            report = [line for line in done.stderr.splitlines() if not line.startswith("#")]
            print(f"FAIL {name}", *report[-80:], sep="\n    ", flush=True)
            return False
        runs += int(done.stderr.partition("number_of_executed_units:")[2].split()[0])
    print(f"{name}: {runs} runs, no finding", flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fuzzers", nargs="+", type=Path, metavar="FUZZER", help="a file of build/fuzz/fuzzers")
    parser.add_argument("--seconds", type=float, help="how long to run each")
    options = parser.parse_args()
    with_pdb = debug_build(options.fuzzers[0].parent.parent, "portable")
    return int(not all([fuzz(fuzzer, options.seconds, with_pdb) for fuzzer in options.fuzzers]))


if __name__ == "__main__":
    sys.exit(main())
