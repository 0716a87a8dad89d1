#!/usr/bin/env python3
"""Compiles the programs that the debugger's tests run, in each way that they need, into a folder."""

import argparse
import json
import random
from pathlib import Path

import net11
import toolchain

SOURCES = Path(__file__).resolve().parent / "programs"
DEBUG = ["-optimize-", "-debug:portable", "-define:DEBUG"]

# The folder, the source and the compiler's flags.
BUILDS = [
    ("debug", "flow", DEBUG),
    ("debug", "values", DEBUG),
    ("debug", "plugin", [*DEBUG, "-target:library"]),
    ("release", "plugin", ["-debug:embedded", "-target:library"]),
    ("release", "flow", ["-debug:portable"]),
    ("embedded", "flow", ["-optimize-", "-debug:embedded", f"-pathmap:{SOURCES}=C:\\agent\\src"]),
]

VARIABLES = {"sbyte": "-7", "byte": "200", "short": "-300", "ushort": "60000", "char": "'x'", "int": "-123456",
             "uint": "4000000000", "long": "-9876543210", "float": "1.25f", "double": "-0.1"}


def random_integer(chance: random.Random, depth: int) -> str:
    if not depth:
        return f"{chance.choice(list(VARIABLES)[:8])}Value"
    left, right = random_integer(chance, depth - 1), random_integer(chance, chance.randrange(depth))
    return chance.choice([f"{left} {chance.choice('+-*&|^')} {right}",
                          f"({left}) {chance.choice('+-*&|^')} {chance.randrange(1000)}",
                          f"({left}) {chance.choice('/%')} (({right}) & 255 | 1)",
                          f"(({left}) {chance.choice(['<<', '>>', '>>>'])} {chance.randrange(70)})",
                          f"{chance.choice('-~+')}({left})",
                          f"({chance.choice(list(VARIABLES)[:8])})({left})"])


def random_expression(chance: random.Random) -> str:
    left, right = random_integer(chance, 3), random_integer(chance, 2)
    real = f"{chance.choice(['float', 'double'])}Value"
    return chance.choice([left, left, f"({left}) {chance.choice(['<', '>=', '==', '!='])} ({right})",
                          f"({left}) {chance.choice('+-*/%')} {real}", f"(long)(({left}) * {real})"])


def random_program() -> str:
    """The compiler gives each expression its value and its type, for the debugger to agree with."""
    chance = random.Random(22)
    declarations = "".join(f"{kind} {kind}Value = {value};\n" for kind, value in VARIABLES.items())
    cases = "".join(f"Cases.Add({random_expression(chance)});\n" for _ in range(400))
    return f"{declarations}{cases}Cases.Print();\nSystem.Diagnostics.Debugger.Break();\n"


def build(folder: Path, source: Path, flags: list[str], target: toolchain.Target) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    assembly = folder / f"{source.stem}.dll"
    toolchain.csc(source, assembly, target.references(), [*flags, str(SOURCES / "cases.cs")], target)
    assembly.with_suffix(".runtimeconfig.json").write_text(json.dumps(target.runtime_config()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    net11.add_target_option(parser)
    options = parser.parse_args()
    output, target = options.folder.resolve(), net11.chosen_target(options)
    for folder, name, flags in BUILDS:
        build(output / folder, SOURCES / f"{name}.cs", flags, target)
    (output / "random.cs").write_text(random_program())
    build(output / "debug", output / "random.cs", DEBUG, target)


if __name__ == "__main__":
    main()
