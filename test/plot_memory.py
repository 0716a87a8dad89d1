#!/usr/bin/env python3
"""Runs a clivm command, and plots its heap and its compiled code over time as an SVG file."""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

PERIOD_SECONDS = 0.01
WIDTH, PANEL_HEIGHT, LEFT, TOP, GAP = 720, 130, 60, 30, 50
MAPPING = re.compile(r"^([0-9a-f]+)-([0-9a-f]+) (\S+) \S+ \S+ \S+ *(.*)\n(?:.*\n)*?Rss: +(\d+) kB", re.MULTILINE)


class Sample(NamedTuple):
    seconds: float
    heap_mib: float
    code_mib: float


def sample(pid: int, seconds: float) -> Sample:
    """The heap is the run of writable mappings before the largest one that is only reserved."""
    mappings = [(int(start, 16), int(end, 16), mode, name, int(kib) / 1024)
                for start, end, mode, name, kib in MAPPING.findall(Path(f"/proc/{pid}/smaps").read_text())]
    code = sum(mib for _, _, mode, name, mib in mappings if "clivm-code" in name and "x" in mode)
    edge = max(((end - start, start) for start, end, mode, _, _ in mappings if mode == "---p"), default=(0, 0))[1]
    heap = 0.0
    for start, end, mode, _, mib in reversed(mappings):
        if end == edge and mode == "rw-p":
            heap, edge = heap + mib, start
    return Sample(seconds, heap, code)


def panel(title: str, colour: str, top: int, points: list[tuple[float, float]]) -> str:
    duration, peak = points[-1][0], max(value for _, value in points) or 1
    right, bottom = WIDTH - 20, top + PANEL_HEIGHT
    line = " ".join(f"{LEFT + (right - LEFT) * seconds / duration:.0f},{bottom - PANEL_HEIGHT * value / peak:.0f}"
                    for seconds, value in points)
    return (f'<text x="{LEFT}" y="{top - 10}" font-weight="bold">{title}, resident MiB</text>\n'
            f'<path d="M{LEFT},{top}V{bottom}H{right}" fill="none" stroke="#888"/>\n'
            f'<text x="{LEFT - 6}" y="{top + 5}" text-anchor="end">{peak:.1f}</text>\n'
            f'<text x="{LEFT - 6}" y="{bottom}" text-anchor="end">0</text>\n'
            f'<text x="{right}" y="{bottom + 16}" text-anchor="end">{duration:.1f} s</text>\n'
            f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="1.5"/>\n')


def plot(samples: list[Sample]) -> str:
    height = TOP + 2 * PANEL_HEIGHT + GAP + 25
    return (f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" font-family="sans-serif" '
            f'font-size="12">\n<rect width="100%" height="100%" fill="white"/>\n'
            + panel("Heap", "#1f5fa8", TOP, [(s.seconds, s.heap_mib) for s in samples])
            + panel("Compiled code", "#b5491f", TOP + PANEL_HEIGHT + GAP, [(s.seconds, s.code_mib) for s in samples])
            + "</svg>\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the SVG file to write")
    parser.add_argument("command", nargs=argparse.REMAINDER, help="clivm and its arguments")
    arguments = parser.parse_args()
    if not arguments.command:
        parser.error("a command is needed")

    samples = []
    start = time.monotonic()
    with subprocess.Popen(arguments.command) as process:
        while process.poll() is None:
            try:
                samples.append(sample(process.pid, time.monotonic() - start))
            except ProcessLookupError:
                break
            time.sleep(PERIOD_SECONDS)
    samples = [each for each in samples if each.heap_mib > 0]
    if not samples:
        sys.exit("plot_memory: the command ended before it could be measured")
    arguments.output.write_text(plot(samples))
    return process.returncode


if __name__ == "__main__":
    sys.exit(main())
