"""Writes random counted loops over arrays, spans, lists and strings, for random_csharp.py's programs.

Each kernel is one loop of the kinds that the optimizer versions, vectorizes or reduces: maps, fills, searches,
reductions and recurrences. It is called with sequences that are long and short, null, too short, the same and
overlapping. After each call, thrown out of or not, all their elements go into the hash.
"""

from __future__ import annotations

import random
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")

INTEGERS = ["byte", "sbyte", "short", "ushort", "int", "int", "int", "uint", "long", "ulong"]
FLOATS = ["float", "double"]
COMPARISONS = ["==", "!=", "<", "<=", ">", ">="]
CALLS = 14

PRELUDE = """
sealed class Fields { public int count, scale; public long total; }

static class Data
{
    public static ulong state;
    public static int Next(int limit)
    {
        state = state * 6364136223846793005 + 1442695040888963407;
        return (int)((state >> 33) % (uint)limit);
    }
    static readonly double[] edges = { double.NaN, -0.0, 3e9, -3e9, 2147483648.0, double.PositiveInfinity, 1e-310 };
    public static T Item<T>(int style) where T : INumber<T>
    {
        int small = style == 0 ? Next(7) - 2 : Next(60) == 0 ? 0 : 1 + Next(3);
        if (typeof(T) != typeof(float) && typeof(T) != typeof(double))
            return T.CreateTruncating(style == 1 ? (long)(state ^ state >> 31) : small);
        return T.CreateTruncating(style != 1 ? small : Next(9) == 0 ? edges[Next(7)] : (Next(9999) - 5000) / 7.0);
    }
    public static T[] Items<T>(int length) where T : INumber<T>
    {
        var items = new T[length];
        for (int i = 0, style = Next(3); i < length; i++) items[i] = Item<T>(style);
        return items;
    }
    public static T[,] Grid<T>(T[] items, int lower)
    {
        var grid = (T[,])Array.CreateInstance(typeof(T), new[] { 2, items.Length }, new[] { 0, lower });
        for (int i = 0; i < items.Length; i++) grid[1, i + lower] = items[i];
        return grid;
    }
    public static void Digest<T>(System.Collections.IEnumerable items) where T : INumber<T>
    {
        foreach (T item in items ?? Array.Empty<T>())
            if (typeof(T) == typeof(float) || typeof(T) == typeof(double)) MixReal(double.CreateTruncating(item));
            else Mix(long.CreateTruncating(item));
    }
}
"""


@dataclass(frozen=True)
class Sequence:
    name: str
    type: str
    kind: str

    def declared_type(self) -> str:
        t = self.type
        return {"array": f"{t}[]", "span": f"Span<{t}>", "cast": f"Span<{t}>", "pointer": f"Span<{t}>",
                "list": f"System.Collections.Generic.List<{t}>", "jagged": f"{t}[][]", "grid": f"{t}[,]",
                "string": "string"}[self.kind]

    def at(self, index: str) -> str:
        if self.kind == "pointer":
            return f"Unsafe.Add(ref MemoryMarshal.GetReference({self.name}), {index})"
        if self.kind in ("list", "span", "cast", "string", "grid"):
            index = f"(int)({index})"
        return {"jagged": f"{self.name}[row][{index}]", "grid": f"{self.name}[row, {index}]"}.get(
            self.kind, f"{self.name}[{index}]")

    def length(self) -> str:
        members = {"list": ".Count", "jagged": "[row].Length", "grid": ".GetLength(1)"}
        return self.name + members.get(self.kind, ".Length")

    def setup(self, like: Sequence | None) -> str:
        """Declares the argument, and the store of elements behind it, which may be that of an earlier argument."""
        n, t = self.name, self.type
        items = f"Data.Items<{t}>(Data.Next(8) == 0 ? Data.Next(n + 1) : room)"
        if self.kind == "pointer":
            items = f"Data.Items<{t}>(room)"
        elif like:
            items = f"Data.Next(2) == 0 ? {like.name}Items : {items}"
        cut = f"Data.Next(2) * Math.Min(Data.Next(9), {n}Items.Length)"
        argument = {
            "array": f"Data.Next(30) == 0 ? null : {n}Items",
            "span": f"{n}Items.AsSpan({cut})",
            "pointer": f"{n}Items.AsSpan(10)",
            "cast": f"MemoryMarshal.Cast<long, {t}>(shared.AsSpan(Data.Next(2) * Data.Next(room)))[Data.Next(4)..]",
            "list": f"new({n}Items)",
            "jagged": f"new[] {{ null, {n}Items }}",
            "grid": f"Data.Grid({n}Items, Data.Next(6) == 0 ? Data.Next(5) - 3 : 0)",
            "string": f"new(MemoryMarshal.Cast<ushort, char>({n}Items))",
        }[self.kind]
        return f"{t}[] {n}Items = {items}; {self.declared_type()} {n} = {argument};"

    def digest(self) -> str:
        return f"Data.Digest<{self.type}>({self.name}{'' if self.kind in ('list', 'grid') else 'Items'});"


class Kernel:
    def __init__(self, source: random.Random, name: str) -> None:
        self.random = source
        self.name = name
        self.types = [self.pick(INTEGERS + FLOATS * 2) for _ in range(self.pick([1, 1, 2]))]
        self.is_plain = self.chance(0.7)  # it keeps to what can be vectorized
        self.sequences = [self.sequence(name) for name in "abc"[:self.random.randint(1, 3)]]
        self.sums: list[tuple[str, str]] = []

    def pick(self, choices: list[T]) -> T:
        return self.random.choice(choices)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def sequence(self, name: str) -> Sequence:
        type_ = self.pick(self.types)
        kinds = ["array"] * 4 + ["span"] * 3 + ["list", "jagged", "grid"] + ["pointer"] * self.is_plain
        kinds += ["cast"] * 3 * (type_ not in FLOATS) + ["string"] * 5 * (type_ == "ushort" and name != "a")
        return Sequence(name, type_, self.pick(kinds))

    def element(self, sequence: Sequence) -> str:
        """Nothing checks the index of a pointer, for which the caller leaves room only if it is one of the first."""
        indices = ["i"] * 8 + ["i + 1", "i - 1", "i + 2", "i + k", "k * row + i"]
        if not self.is_plain:
            indices += ["2 * i", "n - 1 - i", "i * k + row", "i / 2", "k", "0", "j", "checked(i + k)", "i << 30"]
        return sequence.at(self.pick(indices[:10] if sequence.kind == "pointer" else indices))

    def leaf(self, type_: str) -> str:
        if self.chance(0.7):
            sequence = self.pick(self.sequences)
            value, source = self.element(sequence), sequence.type
        else:
            value, source = self.pick([("i", "int"), ("j", "int"), ("k", "int"), ("x", self.types[0]),
                                       ("x", self.types[0]), ("fields.scale", "int")])
        return f"({type_}){'(int)' * (source in FLOATS and type_ not in FLOATS)}({value})"

    def operand(self, type_: str, depth: int) -> str:
        return f"({type_}){self.pick([0, 1, 1, 2, 3, 31, 127])}" if self.chance(0.4) else self.value(type_, depth)

    def condition(self, depth: int = 0) -> str:
        if depth > 0 and self.chance(0.3):
            return f"({self.condition()} {self.pick(['&&', '||'])} {self.condition()})"
        type_ = self.pick(self.types * 3 + ["int"])
        test = f"({self.value(type_, depth)} {self.pick(COMPARISONS)} {self.operand(type_, 0)})"
        return f"!{test}" if self.chance(0.2) else test

    def value(self, type_: str, depth: int) -> str:
        if depth == 0 or self.chance(0.15):
            return self.leaf(type_)
        if self.chance(0.15):
            return f"({self.condition(depth - 1)} ? {self.value(type_, depth - 1)} : {self.operand(type_, depth - 1)})"
        wide = "int" if type_.endswith(("byte", "short")) and self.chance(0.5) else type_
        a, b = self.value(wide, depth - 1), self.operand(wide, depth - 1)
        forms = [f"{a} + {b}", f"{a} - {b}", f"{a} * {b}"]
        if type_ in FLOATS:
            functions = ["Abs", "Sqrt", "Floor", "Round"] + ["Sin"] * (not self.is_plain)
            forms += [f"{a} / {b}", f"-({a})", f"{type_}.{self.pick(functions)}({a})",
                      f"{type_}.FusedMultiplyAdd({a}, {b}, {self.leaf(type_)})"]
        else:
            count = self.pick([1, 3, 7, 8, 15, 17, 40, "k"])
            forms += [f"{a} & {b}", f"{a} | {b}", f"{a} ^ {b}", f"~{a}", f"{a} << {count}", f"{a} >> {count}",
                      f"{a} >>> {count}", f"{a} / 4", f"Math.Min({a}, {b})", f"Math.Max({a}, {b})",
                      f"({self.pick(['byte', 'sbyte', 'short'])})({a})"]
        return f"({type_})({self.pick(forms)})"

    def store(self) -> str:
        target = self.pick([each for each in self.sequences if each.kind != "string"])
        depth = self.pick([0, 1, 1, 2, 2, 3])
        return f"{self.element(target)} {self.pick(['=', '=', '+='])} {self.operand(target.type, depth)};"

    def reduction(self) -> str:
        type_ = self.pick(["int", "int", "long", "uint", "ulong", *self.types])
        total, value = f"s{len(self.sums)}", self.value(type_, self.pick([0, 0, 1, 2]))
        self.sums.append((total, type_))
        forms = [f"{total} += {value};", f"{total} -= {value};", f"if ({self.condition(1)}) {total}++;",
                 f"if ({self.condition()}) {total} += {value};",
                 f"{{ var v = {value}; if (v {self.pick(COMPARISONS[2:])} {total}) {total} = v; }}"]
        if type_ not in FLOATS:
            forms += [f"{total} {self.pick(['^', '|', '&'])}= {value};", f"fields.total += (long){value};",
                      f"{total} = Math.{self.pick(['Min', 'Max'])}({total}, {value});"]
        if not self.is_plain or self.chance(0.2):
            forms += [f"{total} = {value};", f"{total} = ({type_})({total} * 3 + {value});",
                      f"{total} = checked(({type_})({total} + {value}));"]
        return self.pick(forms)

    def way_out(self) -> str:
        sequence = self.pick(self.sequences)
        wanted = "x" if sequence.type == self.types[0] else f"({sequence.type})k"
        seldom = f"{self.element(sequence)} {self.pick(['== 0', f'== {wanted}', '< 1', '> 3'])}"
        test = self.pick([seldom, seldom, seldom, self.condition(1)])
        return f"if ({test}) {self.pick(['break;', 'return i;', 'continue;', 'throw new FormatException();'])}"

    def statement(self) -> str:
        if not self.is_plain and self.chance(0.2):
            return f"if ({self.pick([self.condition(), 'i > 0', 'i < k', 'row > 0'])}) {self.store()}"
        return self.pick([self.store, self.store, self.store, self.reduction, self.reduction, self.way_out])()

    def heading(self) -> tuple[str, str]:
        """The counter's type, and the loop's heading."""
        has_pointer = any(each.kind == "pointer" for each in self.sequences)
        limit = self.pick(["n", "n", "fields.count"] + [self.pick(self.sequences).length(), "16"] * (not has_pointer))
        headings = [f"i = start; i < {limit}; i++"] * 4 + [
            f"i = 0; i < {limit}; i++", f"i = 1; i < {limit} - 1; i++", f"i = start; i <= {limit}; i++",
            f"i = 0; i + 1 < {limit}; i++", f"i = {limit} - 1; i >= start; i--", f"i = {limit}; i-- > 0;",
            "i = 0; i != n; i++", "i = n; i != 0; i--", f"i = 0; (uint)i < (uint){limit}; i++"]
        if not self.is_plain:
            headings += [f"i = start; i < {limit}; i += 3", f"i = {limit}; i > 0; i -= 2", "i = 0; i != 2 * n; i += 2",
                         f"i = 0; i < {limit} && i < 9 * k; i++", f"i = start; i < {limit}; i = checked(i + 1)",
                         "i = int.MaxValue - n; i < int.MaxValue; i++"]
        heading = self.pick(headings)
        is_wide = self.chance(0.12) and not has_pointer and "uint" not in heading
        return "long" if is_wide else "int", heading

    def source(self) -> str:
        body = "\n".join(self.statement() for _ in range(self.pick([1, 1, 1, 2, 2, 3])))
        counter, heading = self.heading()
        loop = f"for ({heading}) {{ j += {self.pick(['1', '1', '-1', '3', 'k'])};\n{body}\n}}"
        if self.chance(0.15):
            loop = f"for (int again = 0; again < 5; again++) {loop}"
        if self.chance(0.2):
            loop = f"try {{ {loop} }} catch (SystemException e) {{ Caught(e); }}"
        sums = "".join(f"{type_} {name} = ({type_}){self.pick(['0', 'k', '100'])}; " for name, type_ in self.sums)
        results = "".join(f"{'MixReal(' if type_ in FLOATS else 'Mix((long)'}{name}); " for name, type_ in self.sums)
        parameters = "".join(f"{each.declared_type()} {each.name}, " for each in self.sequences)
        setups = [each.setup(next((other for other in self.sequences[:number] if other.type == each.type), None))
                  for number, each in enumerate(self.sequences)]
        return f"""[MethodImpl(MethodImplOptions.NoInlining)]
static long {self.name}({parameters}int start, int n, int k, int row, {self.types[0]} x, Fields fields)
{{ {sums}{counter} i = 0; int j = 0;
{loop}
{results}return {self.pick(['i', 'i + j', '-1'])}; }}
[MethodImpl(MethodImplOptions.NoOptimization)] static void Run{self.name}()
{{ Data.state = {self.random.getrandbits(32)};
for (int call = 0; call < {CALLS}; call++) {{
int n = Data.Next(3) == 0 ? 8 * Data.Next(9) : Data.Next(100), room = n + 22;
var fields = new Fields {{ count = n, scale = Data.Next(5) }}; long[] shared = Data.Items<long>(room + 4);
{" ".join(setups)}
try {{ Mix({self.name}({"".join(f"{each.name}, " for each in self.sequences)}Data.Next(12) == 0 ? -1 : Data.Next(3), n,
Data.Next(12) - 1, Data.Next(20) == 0 ? 2 * Data.Next(2) : 1, Data.Item<{self.types[0]}>(0), fields)); }}
catch (Exception e) {{ Caught(e); }}
{" ".join(each.digest() for each in self.sequences)} Data.Digest<long>(shared); Mix(fields.total); }} }}"""


def kernels(seed: int, count: int = 2) -> tuple[str, str]:
    """Methods for the program of this seed, and the statements that run them."""
    source = random.Random(f"loops {seed}")
    names = [f"Loop{number}" for number in range(count)]
    return "\n".join(Kernel(source, name).source() for name in names), " ".join(f"Run{name}();" for name in names)
