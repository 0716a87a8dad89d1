"""Holds the calling convention against the C compiler's, on seeded random signatures, in both directions.

Every scalar of every argument and result has a value that both sides know, and whoever receives it checks it. CC names
the C compiler for the processor that CLIVM is for.
"""

from __future__ import annotations

import os
import random
from collections.abc import Iterator
from dataclasses import dataclass

import toolchain
from harness import CLIVM, CommandTest

SEED, SIGNATURES = 1, 60


@dataclass(frozen=True)
class Type:
    c: str
    cs: str
    bits: int = 0
    fields: tuple[Type, ...] = ()

    def scalars(self, path: str) -> Iterator[tuple[str, Type]]:
        if not self.fields:
            yield path, self
        for i, field in enumerate(self.fields):
            yield from field.scalars(f"{path}.f{i}")


FLOATS = [Type("float", "float"), Type("double", "double")]
INTEGERS = [Type("int8_t", "sbyte", 8), Type("uint8_t", "byte", 8), Type("int16_t", "short", 16),
            Type("uint16_t", "ushort", 16), Type("int32_t", "int", 32), Type("int64_t", "long", 64)]


class Generator:
    """Writes the two sides of a program. What it calls a statement reads the same in both languages."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.structs: list[Type] = []
        self.c = ["#include <stdint.h>", "#include <stdio.h>",
                  'static void Check(int right, const char *what) { if (!right) fprintf(stderr, "C: %s\\n", what); }']
        self.cs: list[str] = []
        self.main: list[str] = []

    def struct(self, kinds: list[Type], depth: int) -> Type:
        fields = tuple(self.struct(kinds, depth + 1) if depth < 2 and self.random.random() < 0.15
                       else self.random.choice(kinds) for _ in range(self.random.choice([1, 2, 2, 3, 4, 5])))
        name = f"S{len(self.structs)}"
        self.structs.append(Type(name, name, fields=fields))
        self.c.append(f"typedef struct {{ {' '.join(f'{t.c} f{i};' for i, t in enumerate(fields))} }} {name};")
        self.cs.append(f"public struct {name} {{ {' '.join(f'public {t.cs} f{i};' for i, t in enumerate(fields))} }}")
        return self.structs[-1]

    def type(self, scalars: list[Type]) -> Type:
        if self.random.random() < 0.55:
            return self.random.choice(scalars)
        return self.struct(self.random.choice([FLOATS[:1], FLOATS[1:], FLOATS, INTEGERS, INTEGERS + FLOATS]), 0)

    def statements(self, label: str, variables: list[tuple[str, Type]]) -> tuple[str, str]:
        """Those that give the variables their values, and those that check them."""
        sets, checks = "", ""
        for path, scalar in (found for name, type in variables for found in type.scalars(name)):
            least = 0 if scalar.c.startswith("u") or not scalar.bits else 1 - (1 << scalar.bits - 1)
            value = (str(least + self.random.randrange((1 << scalar.bits) - 1)) if scalar.bits
                     else f"{self.random.randrange(-9999, 9999)}.5f")
            sets += f"{path} = {value}; "
            checks += f'Check({path} == {value}, "{label} {path}"); '
        return sets, checks

    def add_signature(self, n: int) -> None:
        scalars = self.random.choice([INTEGERS, FLOATS, INTEGERS + FLOATS * 3])
        result = self.type(scalars)
        params = [(f"p{i}", self.type(scalars)) for i in range(self.random.randrange(15))]
        set_params, check_params = self.statements(f"signature {n}", params)
        set_result, check_result = self.statements(f"signature {n}", [("r", result)])
        names = ", ".join(name for name, _ in params)

        declared = ", ".join(f"{type.c} {name}" for name, type in params) or "void"
        self.c += [f"{result.c} Callee{n}({declared}) {{ {check_params} {result.c} r; {set_result} return r; }}",
                   f"void Caller{n}({result.c} (*f)({declared})) {{ {' '.join(f'{t.c} {p};' for p, t in params)}",
                   f"{set_params} {result.c} r = f({names}); {check_result} }}"]

        declared = ", ".join(f"{type.cs} {name}" for name, type in params)
        body = f"{{ {check_params} {result.cs} r; {set_result} return r; }}"
        pointer = f"delegate* unmanaged<{''.join(f'{t.cs}, ' for _, t in params)}{result.cs}>"
        calls = [f"Callee{n}({names})", f"Managed{n}({names})", f"new Delegate{n}(Managed{n})({names})",
                 f'({result.cs})typeof(Program).GetMethod("Managed{n}").Invoke(null, [{names}])']
        self.cs += [f'[DllImport("conventions")] static extern {result.cs} Callee{n}({declared});',
                    f'[DllImport("conventions")] static extern void Caller{n}({pointer} f);',
                    f"[UnmanagedCallersOnly] static {result.cs} Callback{n}({declared}) {body}",
                    f"[MethodImpl(MethodImplOptions.NoInlining)] public static {result.cs} Managed{n}({declared})",
                    body, f"delegate {result.cs} Delegate{n}({declared});",
                    f"static void Test{n}() {{ {' '.join(f'{t.cs} {p};' for p, t in params)} {set_params}",
                    f"{result.cs} r;", *(f"r = {call}; {check_result}" for call in calls),
                    f"Caller{n}(&Callback{n}); }}"]
        self.main.append(f"Test{n}();")

    def csharp(self) -> str:
        return "\n".join(["using System; using System.Runtime.CompilerServices; using System.Runtime.InteropServices;",
                          "static unsafe class Program {", *self.cs,
                          'static void Check(bool right, string what) { if (!right) Console.WriteLine(what); }',
                          "static void Main() {", *self.main, 'Console.WriteLine("done"); } }'])


class ConventionTest(CommandTest):
    def test_random_signatures(self) -> None:
        generator = Generator(SEED)
        for n in range(SIGNATURES):
            generator.add_signature(n)
        (self.folder / "conventions.c").write_text("\n".join(generator.c))
        (self.folder / "conventions.cs").write_text(generator.csharp())
        assembly = toolchain.Program(self.folder / "conventions.cs").build(os.environ.get("CC", "cc"))
        for tier in ("baseline", "optimized"):
            with self.subTest(tier=tier):
                done = self.succeed(CLIVM, f"--tier={tier}", assembly)
                self.assertEqual((done.stdout, done.stderr), ("done\n", ""))
