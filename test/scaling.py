#!/usr/bin/env python3
"""Measures how loading and compiling grow with the size of a method, a class and an assembly.

Each is generated at a usual size for large code, and at 10 and 100 times that. The figures are
processor time and peak memory, less those of an empty program.
"""

from __future__ import annotations

import argparse
import resource
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import toolchain

RUNS = 3


def method(size: int) -> str:
    statements = "".join(f"if (n % {i + 2} == 0) s += F(n + {i}); else n ^= s.Length;\n" for i in range(size))
    return f"""int n = args.Length + 1; string s = "";\n{statements}static string F(int n) => n < 0 ? "x" : "";"""


def one_class(size: int) -> str:
    members = "".join(f"int f{i}; public virtual int M{i}() => f{i} + {i};\n" for i in range(size))
    groups = [range(first, min(first + 100, size)) for first in range(0, size, 100)]
    callers = "".join(f"public int G{g.start}() => {' + '.join(f'M{i}()' for i in g)};\n" for g in groups)
    return "var c = new C();\n" + "".join(f"c.G{g.start}();" for g in groups) + f"class C {{ {members}{callers} }}"


def many_classes(size: int) -> str:
    classes = "".join(f"class C{i} : I {{ public I Next() => {f'new C{i + 1}()' if i + 1 < size else 'null'}; }}\n"
                      for i in range(size))
    return f"for (I i = new C0(); i != null; i = i.Next());\ninterface I {{ I Next(); }}\n{classes}"


SHAPES: dict[str, tuple[Callable[[int], str], int]] = {
    "statements in a method": (method, 200),
    "methods and fields in a class": (one_class, 300),
    "classes in an assembly": (many_classes, 500),
}


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(text: str, command: list[str]) -> tuple[float, float]:
    """The least milliseconds and MiB of a few runs."""
    with tempfile.TemporaryDirectory() as scratch:
        source, figures = Path(scratch, "sized.cs"), Path(scratch, "figures")
        source.write_text(text)
        program = toolchain.Program(source)
        timed = ["/usr/bin/time", "-f", "%M", "-o", str(figures), *command, str(program.build())]
        runs = []
        for _ in range(RUNS):
            before = children_seconds()
            run = program.run(timed, 600)
            if run.status != 0:
                sys.exit(f"exit status {run.status}\n{run.stderr}")
            runs.append((1000 * (children_seconds() - before), int(figures.read_text()) / 1024))
    return min(run[0] for run in runs), min(run[1] for run in runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runtime", type=toolchain.command_line, help="the clivm command, with its options")
    command = parser.parse_args().runtime
    empty = measure("return;", command)
    for name, (generate, usual) in SHAPES.items():
        for size in (usual, 10 * usual, 100 * usual):
            milliseconds, memory = measure(generate(size), command)
            print(f"{size:6} {name:30} {milliseconds - empty[0]:7.0f} ms {memory - empty[1]:7.1f} MiB", flush=True)


if __name__ == "__main__":
    main()
