"""Writes a random C# program from a seed. Each is one class, whose Run returns a hash of all that it computed.

A program always ends, and has one right answer: NaNs are hashed alike, and exceptions by their type. It leans towards
what an optimizer gets wrong: edge constants, aliases, struct copies, loops over arrays, variables in handlers, and
calls whose receivers change after they have been sampled, even to a class that was not loaded then.
"""

from __future__ import annotations

import random
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import random_loops

BITS = {"sbyte": 8, "byte": 8, "short": 16, "ushort": 16, "int": 32, "uint": 32, "long": 64, "ulong": 64}
SIGNED = ["sbyte", "short", "int", "long"]
SUFFIXES = {"int": "", "uint": "U", "long": "L", "ulong": "UL"}
FLOATS = ["float", "double"]
SCALARS = [*BITS, *FLOATS, "int", "int", "int", "long", "uint"]
EDGE_FLOATS = ["0.0", "-0.0", "1.0", "-1.5", "0.25", "8.0", "3e9", "-1e19", "1e-30", "double.NaN",
               "double.PositiveInfinity"]
COMPARISONS = ["==", "!=", "<", "<=", ">", ">="]
EXCEPTIONS = ["Exception", "ArithmeticException", "IndexOutOfRangeException", "NullReferenceException"]
INLINING = ["", "", "[MethodImpl(MethodImplOptions.NoInlining)] ",
            "[MethodImpl(MethodImplOptions.AggressiveInlining)] "] * 3 + [
            "[MethodImpl(MethodImplOptions.Synchronized)] "]

PRELUDE = """using System;
using System.Numerics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using static Common;

[StructLayout(LayoutKind.Explicit)]
struct Union
{
    [FieldOffset(0)] public long f0; [FieldOffset(0)] public uint f1; [FieldOffset(4)] public int f2;
    [FieldOffset(2)] public short f3; [FieldOffset(7)] public byte f4;
}

interface IStep { int Step(int x); }
abstract class Base : IStep
{
    public int state;
    public abstract int Step(int x);
    public virtual int Twice(int x) => Step(Step(x));
    public virtual int Size<T>(T value) => Unsafe.SizeOf<T>() + state;
}
class Adder : Base { public override int Step(int x) => x + ++state; }
class Doubler : Adder
{
    public override int Twice(int x) => 2 * base.Step(x);
    public override int Size<T>(T value) => -base.Size(value);
}
sealed class Divider : Base { public override int Step(int x) => 1000 / (x & 15); }
struct Counter : IStep, IDisposable
{
    public int count;
    public int Step(int x) => x ^ ++count;
    public void Dispose() => Mix(count);
}

static class Common
{
    public static Base[] receivers;
    public static IStep[] steps;
    public static Func<int, int>[] functions;
    public static readonly string[] words = { null, "", "a", "ab", "abc", "abd", "abcd", "abcde", "abcdefghi" };
    public static void Reset()
    {
        hash = 0;
        ticks = 0;
        receivers = new Base[] { new Adder(), new Doubler(), new Divider(), new Adder() };
        steps = new IStep[] { new Counter(), new Doubler(), new Adder(), null };
        functions = new Func<int, int>[] { x => x - 3, Id, receivers[1].Twice, (Func<int, int>)steps[0].Step + Id };
    }
    public static int Apply(IStep step, int x) { try { return step.Step(x); } finally { Mix(x); } }
    public static string Word(int which) => words[(uint)which % 9] is { } word ? new string(word.AsSpan()) : null;
    public static ulong hash;
    public static int fuel, ticks;
    public static int Era(int length) => ticks++ / length;
    public static T Id<T>(T value) => value;
    public static void Mix(long value) => hash = (hash ^ (ulong)value) * 0x100000001B3 + (hash >> 29);
    public static void MixReal(double value) => Mix(double.IsNaN(value) ? 1 : BitConverter.DoubleToInt64Bits(value));
    [MethodImpl(MethodImplOptions.NoInlining)] public static void Note(long value) => Mix(value);
    [MethodImpl(MethodImplOptions.NoInlining)] public static void Churn() => GC.KeepAlive(new byte[200]);
    public static void Caught(Exception e) => Note(e.GetType().Name.Length);
    public static void Swap<T>(ref T a, ref T b) { T t = a; a = b; b = t; }
    public static bool Within(int value, int limit) { if (value < 0) return false; return value < limit; }
}
"""
UNION = ["long", "uint", "int", "short", "byte"]


@dataclass(frozen=True)
class Variable:
    name: str
    type: str


@dataclass(frozen=True)
class Method:
    name: str
    result: str
    parameters: list[str]  # each may begin with "ref "


@dataclass(frozen=True)
class Scope:
    variables: list[Variable]
    result: str
    counters: list[str] = field(default_factory=list)  # of enclosing loops: read, never assigned
    depth: int = 0
    may_break: bool = False
    may_return: bool = True


def promoted(type_: str) -> str:
    return "int" if BITS.get(type_, 32) < 32 else type_


class Writer:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.seed = seed
        self.names = 0
        self.fields: dict[str, list[str]] = {"Union": UNION}
        self.methods: list[Method] = []
        self.is_large = self.chance(0.1)
        self.scalars = self.random.sample(SCALARS, 4) + ["int"]

    def name(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def any_type(self) -> str:
        return self.random.choice([*self.scalars, *self.scalars, *self.fields, "int[]", f"{self.scalars[0]}[]", "S0[]"])

    # Expressions. None is a C# constant but a literal, so that the compiler finds no overflow to complain of.

    def literal(self, type_: str) -> str:
        if type_ in FLOATS:
            return f"(({type_})({self.random.choice(EDGE_FLOATS)}))"
        power = 1 << self.random.choice([self.random.randrange(BITS[type_]), BITS[type_] - 1])
        value = self.random.choice([self.random.randint(-3, 12), self.random.randint(0, 100), power, power - 1, -power,
                                    self.random.getrandbits(BITS[type_])])
        lowest = -(1 << BITS[type_] - 1) if type_ in SIGNED else 0
        value = (value - lowest) % (1 << BITS[type_]) + lowest
        return f"({value}{SUFFIXES[type_]})" if type_ in SUFFIXES else f"(({type_}){value})"

    def index(self, scope: Scope, array: str) -> str:
        if scope.counters and self.chance(0.6):
            return self.random.choice(scope.counters) + self.random.choice(["", "", "", "", " + 1", " - 1", " / 2"])
        value = self.value(scope, "int", 0) if self.chance(0.7) else f"Id({self.random.randrange(4)})"
        return self.random.choice([f"{value} & 3", f"{value} & 3", f"(int)((uint){value} % (uint){array}.Length)",
                                   f"{array}.Length - 1", str(self.random.randrange(5))])

    def paths(self, type_: str, wanted: str, is_outer: bool = True) -> list[str]:
        """The ways from a value of one type to a variable of another, where @ stands for an index."""
        found = [""] if type_ == wanted else []
        if type_.endswith("[]") or type_.startswith("Span<"):
            element = type_.removesuffix("[]").removeprefix("Span<").removesuffix(">")
            return found + [f"[@]{path}" for path in self.paths(element, wanted, False)]
        for number, member in enumerate(self.fields.get(type_, []) if is_outer or type_ != "Node" else []):
            found += [f".f{number}{path}" for path in self.paths(member, wanted, False)]
        return found

    def place(self, scope: Scope, type_: str) -> str | None:
        for variable in self.random.sample(scope.variables, len(scope.variables)):
            if paths := self.paths(variable.type, type_):
                path = self.random.choice(paths)
                if "@" not in path:
                    return variable.name + path
                plain = [v for v in scope.variables if v.type in BITS]
                array = variable.name + path[:path.index("[")]
                return variable.name + path.replace("@", self.index(replace(scope, variables=plain), array))
        return None

    def fresh(self, scope: Scope, type_: str, depth: int) -> str:
        if type_.endswith("[]"):
            length = self.random.choice([4, 4, 5, 6])
            element = type_[:-2]
            items = [self.value(scope, element, 0) if self.chance(0.3) else
                     self.literal(element) if element in SCALARS else "default" for _ in range(length)]
            return f"new {type_} {{ {', '.join(items)} }}"
        if type_ not in self.fields:
            return f"Id<{type_}>({self.literal(type_)})"
        parts = [f"f{number} = {self.value(scope, member, depth - 1)}"
                 for number, member in enumerate(self.fields[type_]) if member == "Node" or self.chance(0.7)]
        return f"new {type_} {{ {', '.join(parts)} }}"

    def call(self, scope: Scope, method: Method, depth: int) -> str | None:
        arguments = []
        for parameter in method.parameters:
            if not parameter.startswith("ref "):
                arguments.append(self.value(scope, parameter, depth - 1))
            elif place := self.place(scope, parameter.removeprefix("ref ")):
                arguments.append(f"ref {place}")
            else:
                return None
        return f"{method.name}({', '.join(arguments)})"

    def indirect_call(self, scope: Scope, depth: int) -> str:
        """An int, from a receiver that is the same each time, or nearly always, or for a while, or never."""
        x, fixed = self.value(scope, "int", depth), self.random.randrange(4)
        which = self.random.choice([str(fixed), f"{self.value(scope, 'int', 0)} & 3", f"fuel < 19 ? {fixed} : 0",
                                    f"{fixed} + Era({self.random.randrange(3, 12)}) & 3"])
        receiver = self.random.choice([f"receivers[{which}]", f"receivers[{which}]", "((Base)new Doubler())"])
        step = self.random.choice([f"steps[{which}]", f"((IStep){receiver})", "((IStep)new Counter())"])
        return self.random.choice([
            f"{receiver}.Step({x})", f"{receiver}.Twice({x})", f"{step}.Step({x})", f"Apply({step}, {x})",
            f"{receiver}.Size({self.value(scope, self.random.choice(self.scalars), 0)})", f"functions[{which}]({x})",
            f"new Func<int, int>({step}.Step)({x})", f"(({step} as Adder)?.state ?? {x})",
        ])

    def operand(self, scope: Scope, type_: str, depth: int) -> str:
        return self.literal(type_) if self.chance(0.45) else self.value(scope, type_, depth)

    def arithmetic(self, scope: Scope, type_: str, depth: int) -> str:
        a, b = self.value(scope, type_, depth), self.operand(scope, type_, depth)
        wide = promoted(type_)
        if type_ in FLOATS:
            return self.random.choice([f"{a} + {b}", f"{b} - {a}", f"{a} * {b}", f"{a} / {b}", f"-({a})",
                                       f"Math.Abs({a})", f"Math.Sqrt({a})", f"Math.Floor({a})"])
        count = self.random.choice([str(self.random.randrange(70)), self.value(scope, "int", 0)])
        divisor = self.random.choice([f"Id({self.literal(type_)})", f"({wide}){self.random.randint(1, 1000)}",
                                      f"(Id({b}) | 1)"])
        rotated = self.random.randrange(1, BITS[wide])
        return self.random.choice([
            *(f"{a} {operator} {b}" for operator in "++--*&|^"), f"{b} - {a}", f"~{a}", f"0 - {a}",
            f"{a} << {count}", f"{a} >> {count}", f"{a} >>> {count}", f"{a} / {divisor}", f"{a} % {divisor}",
            f"({a} << {rotated}) | ({a} >>> {BITS[wide] - rotated})", f"Math.Min({a}, {b})", f"Math.Max({a}, {b})",
            f"BitOperations.PopCount((ulong){a})", f"checked(({wide})({a} & 127) {self.random.choice('+-*')} {b})",
        ])

    def value(self, scope: Scope, type_: str, depth: int) -> str:
        kind = self.random.random() if depth > 0 else 1
        callees = [method for method in self.methods if method.result == type_]
        if kind < 0.1 and callees and (call := self.call(scope, self.random.choice(callees), depth)):
            return call
        if kind < 0.17:
            return (f"({self.condition(scope, depth - 1)} ? {self.value(scope, type_, depth - 1)} "
                    f": {self.value(scope, type_, depth - 1)})")
        if kind < 0.2:
            value = self.value(scope, type_, depth - 1)
            if type_ != "Node" and not type_.endswith("[]") and self.chance(0.3):
                boxed = f"(object)({self.condition(scope, 0)} ? {value} : default({type_}?))"
                return f"(({type_}?){boxed}).GetValueOrDefault()"
            return f"(({type_})(object){value})"
        if type_ not in SCALARS:
            return (kind > 0.5 and self.place(scope, type_)) or self.fresh(scope, type_, depth)
        if kind < 0.25 and type_ == "int":
            return self.indirect_call(scope, depth - 1)
        if kind < 0.35:
            source = self.random.choice(SCALARS)
            through = "(int)" if source in FLOATS and type_ != promoted(type_) else ""
            conversion = f"({type_}){through}{self.value(scope, source, depth - 1)}"
            return f"checked({conversion})" if self.chance(0.03) and depth == 1 else f"({conversion})"
        if kind < 0.85:
            return f"(({type_})({self.arithmetic(scope, type_, depth - 1)}))"
        if type_ == "int" and scope.counters and self.chance(0.4):
            return self.random.choice(scope.counters)
        return (self.chance(0.9) and self.place(scope, type_)) or self.fresh(scope, type_, depth)

    def condition(self, scope: Scope, depth: int) -> str:
        kind = self.random.random()
        if depth > 0 and kind < 0.25:
            both = (self.condition(scope, depth - 1) for _ in range(2))
            return "(" + self.random.choice([" && ", " || ", " & ", " ^ "]).join(both) + ")"
        if kind < 0.35:
            negation = self.random.choice(["", "!"])
            return f"{negation}Within({self.value(scope, 'int', depth)}, {self.operand(scope, 'int', 0)})"
        if kind < 0.4:
            return f"({self.value(scope, 'Node', 0)} == {self.random.choice(['null', self.value(scope, 'Node', 0)])})"
        if kind < 0.44:
            word = "abcdefghi"[:self.random.choice([0, 1, 2, 3, 4, 5, 9])]
            return f'(Word({self.value(scope, "int", 0)}) {self.random.choice(["==", "!="])} "{word}")'
        if kind < 0.54:  # goes one way until the method has been optimized for that
            return f"(Era({self.random.randrange(3, 20)}) {self.random.choice(['==', '!='])} 0)"
        type_ = self.random.choice(self.scalars)
        return (f"({self.value(scope, type_, depth)} {self.random.choice(COMPARISONS)} "
                f"{self.operand(scope, type_, depth)})")

    # Statements.

    def observe(self, text: str, type_: str, is_outer: bool = True) -> str:
        if type_ in SCALARS:
            return f"MixReal({text});" if type_ in FLOATS else f"Mix((long){text});"
        if type_ not in self.fields:
            item = self.name("e")
            element = type_.removesuffix("[]").removeprefix("Span<").removesuffix(">")
            return f"foreach (var {item} in {text}) {{ {self.observe(item, element, False)} }}"
        members = " ".join(self.observe(f"{text}.f{number}", member, False)
                           for number, member in enumerate(self.fields[type_]) if is_outer or member in SCALARS)
        return f"if ({text} != null) {{ {members} }}" if type_ == "Node" else members

    def block(self, scope: Scope, least: int = 1) -> str:
        inner = replace(scope, variables=list(scope.variables), depth=scope.depth + 1)
        count = self.random.randint(least, least + (2 if self.is_large else 1))
        lines = [self.statement(inner) for _ in range(count)]
        lines += [self.observe(v.name, v.type) for v in inner.variables[len(scope.variables):] if self.chance(0.7)]
        return "{\n" + "\n".join(lines) + "\n}"

    def declaration(self, scope: Scope) -> str:
        type_, name = self.any_type(), self.name("v")
        text = f"{type_} {name} = {self.value(scope, type_, 2)};"
        if self.chance(0.2) and (first := self.place(scope, type_)):
            either = f"({self.condition(scope, 0)} ? ref {first} : ref {self.place(scope, type_)})"
            text = f"ref {type_} {name} = ref {either if self.chance(0.3) else first};"
        elif type_.endswith("[]") and self.chance(0.5):
            text = f"var {name} = {self.value(scope, type_, 1)}.AsSpan({self.random.choice(['', '', '1', '0, 4'])});"
            type_ = f"Span<{type_[:-2]}>"
        scope.variables.append(Variable(name, type_))
        return text

    def assignment(self, scope: Scope) -> str:
        type_ = self.any_type()
        target = self.place(scope, type_)
        if not target:
            return self.declaration(scope)
        if self.chance(0.07):
            return f"Swap(ref {target}, ref {self.place(scope, type_)});"
        if type_ in self.fields and self.chance(0.05):
            return f"{target} = default;"
        operator = self.random.choice(["=", "=", "+=", "-="]) if type_ in SCALARS else "="
        return f"{target} {operator} {self.value(scope, type_, self.random.randint(1, 3))};"

    def effect(self, scope: Scope) -> str:
        call = self.methods and self.call(scope, self.random.choice(self.methods), 2)
        grow = f"if (Era({self.random.randrange(3, 20)}) != 0) Grow({self.random.randrange(4)});"
        return self.random.choice([f"{call};" if call else "Churn();", "Churn();", grow,
                                   f"Note({self.value(scope, 'int', 2)});"])

    def jump(self, scope: Scope) -> str:
        ways = ["break;", "continue;"] * (2 * scope.may_break) + ["Churn();"]
        if scope.may_return:
            ways.append(f"return {self.value(scope, scope.result, 1)};")
        if self.chance(0.1):
            ways = ["throw new OverflowException();"]
        return f"if ({self.condition(scope, 1)}) {self.random.choice(ways)}"

    def choice(self, scope: Scope) -> str:
        if self.chance(0.8):
            otherwise = f" else {self.block(scope)}" if self.chance(0.5) else ""
            return f"if ({self.condition(scope, 2)}) {self.block(scope)}{otherwise}"
        cases = " ".join(f"case {number}: {self.block(scope)} break;" for number in range(self.random.randint(2, 4)))
        return f"switch ({self.value(scope, 'int', 1)} % 5) {{ {cases} }}"

    def loop(self, scope: Scope) -> str:
        i = self.name("i")
        arrays = [v.name for v in scope.variables if v.type.endswith(("[]", ">"))]
        limit = f"{self.random.choice(arrays)}.Length" if arrays else "4"
        limit = self.random.choice([limit, limit, limit, f"{limit} - 1", "3", f"({self.value(scope, 'int', 0)} & 3)"])
        body = self.block(replace(scope, counters=[*scope.counters, i], may_break=True))
        return self.random.choice([
            f"for (int {i} = 0; {i} < {limit}; {i}++) {body}",
            f"for (int {i} = 0; {i} < {limit}; {i}++) {body}",
            f"for (int {i} = Id({self.random.randint(-1, 2)}); {i} <= {limit}; {i} += 2) {body}",
            f"for (int {i} = {limit} - 1; {i} >= 0; {i}--) {body}",
            f"for (int {i} = 0; (uint){i} < (uint){limit} && {self.condition(scope, 0)}; {i}++) {body}",
            f"{{ int {i} = 0; do {body} while (++{i} < {limit}); }}",
        ])

    def tangle(self, scope: Scope) -> str:
        """A cycle with two ways in."""
        turns, top, middle = self.name("t"), self.name("Top"), self.name("Middle")
        return (f"{{ int {turns} = 0; if ({self.condition(scope, 1)}) goto {middle};\n{top}: {self.block(scope)}\n"
                f"{middle}: {self.block(scope)} if (++{turns} < 3) goto {top}; }}")

    def catch(self, scope: Scope) -> str:
        e = self.name("x")
        clause = f" when ({self.condition(scope, 1)})" if self.chance(0.3) else ""
        again = f"if ({self.condition(scope, 0)}) throw;" if self.chance(0.15) else ""
        return f" catch ({self.random.choice(EXCEPTIONS)} {e}){clause} {{ Caught({e}); {self.block(scope)} {again} }}"

    def guard(self, scope: Scope) -> str:
        if self.chance(0.15):
            counter = self.name("c")
            return (f"using (var {counter} = new Counter()) "
                    f"{{ Note({counter}.Step({self.value(scope, 'int', 1)})); {self.block(scope)} }}")
        text = f"try {self.block(scope, 2)}"
        catches = self.chance(0.75)
        if catches:
            text += self.catch(scope)
        if not catches or self.chance(0.2):
            text += f" finally {self.block(replace(scope, may_break=False, may_return=False))}"
        return text

    def statement(self, scope: Scope) -> str:
        kinds: list[tuple[Callable[[Scope], str], float]] = [
            (self.declaration, 3), (self.assignment, 7), (self.effect, 1.5), (self.jump, 1)]
        if scope.depth < 4:
            nested = [(self.choice, 3), (self.loop, 4), (self.guard, 2), (self.tangle, 0.3)]
            kinds += [(kind, weight / scope.depth) for kind, weight in nested]
        return self.random.choices([kind for kind, _ in kinds], [weight for _, weight in kinds])[0](scope)

    # Declarations.

    def composite(self, keyword: str, name: str, others: list[str]) -> str:
        members = [self.random.choice(self.scalars * 2 + others) for _ in range(self.random.randint(1, 4))]
        self.fields[name] = members
        return f"{keyword} {name} {{ {' '.join(f'public {m} f{n};' for n, m in enumerate(members))} }}"

    def method(self, statics: list[Variable], is_leaf: bool) -> str:
        count = self.random.choice([1, 2, 2, 3, 3, 4, 9 if self.is_large else 1])
        parameters = [self.random.choice(["", "", "", "ref "]) + self.any_type() for _ in range(count)]
        method = Method(self.name("M"), self.any_type(), parameters)
        variables = [Variable(self.name("p"), parameter.removeprefix("ref ")) for parameter in parameters]
        scope = Scope(variables + self.random.sample(statics, 2), method.result, depth=2 * is_leaf)
        body = self.block(scope, 1 if is_leaf else 6 if self.is_large else 3)
        if is_leaf and self.chance(0.3):
            body = f"try {body} finally {{ {self.observe(variables[0].name, variables[0].type)} }}"
        elif is_leaf and self.chance(0.4):
            body = f"try {body}{self.catch(scope)}"
        observations = "" if is_leaf else " ".join(self.observe(v.name, v.type) for v in variables)
        result = self.value(scope, method.result, 2)
        self.methods.append(method)
        heading = ", ".join(f"{parameter} {v.name}" for parameter, v in zip(parameters, variables))
        fuel = "" if is_leaf else "if (--fuel < 0) throw new TimeoutException();"
        return (f"{self.random.choice(INLINING)}static {method.result} {method.name}({heading})\n"
                f"{{ {fuel}\n{body}\n{observations} return {result}; }}")

    def late_class(self) -> str:
        """A class that Grow loads, once calls may have been optimized for a hierarchy without it."""
        parent = self.random.choice(["Adder", "Doubler"])
        overrides = [f"public override int {name}(int x) => base.{name}(x) ^ {self.random.randrange(1, 99)};"
                     for name in ("Step", "Twice") if self.chance(0.6)]
        return (f"class Late : {parent} {{ {' '.join(overrides)} }}\n[MethodImpl(MethodImplOptions.NoInlining)] "
                "static void Grow(int at) => steps[at] = receivers[at] = new Late();")

    def program(self) -> str:
        parts = [self.composite("struct", "S0", []), self.composite("class", "Node", ["S0", "int[]"]),
                 self.composite("struct", "S1", ["S0", "Node", "Node", "Union"]), self.late_class()]
        statics = [Variable(self.name("g"), self.any_type()) for _ in range(3)]
        parts += [f"static {v.type} {v.name};" for v in statics]
        nothing = Scope([], "void")
        resets = " ".join(f"{v.name} = {self.fresh(nothing, v.type, 0)};" for v in statics)
        each = 2 if self.is_large else 1
        parts += [self.method(statics, is_leaf) for is_leaf in [True] * each + [False] * each]
        runs = []
        for method in self.methods[each:] * 2:
            variables = [Variable(self.name("a"), p.removeprefix("ref ")) for p in method.parameters]
            setup = " ".join(f"{v.type} {v.name} = {self.fresh(nothing, v.type, 0)};" for v in variables)
            call = self.call(Scope(variables, "void"), method, 0)
            runs.append("for (int again = 0; again < 3; again++) "
                        f"try {{ fuel = 20; {setup} var r = {call}; {self.observe('r', method.result)} }} "
                        "catch (Exception e) { Caught(e); }")
        observations = " ".join(self.observe(v.name, v.type) for v in statics)
        runs.append(f"try {{ {observations} }} catch (Exception e) {{ Caught(e); }}")
        loops, run_loops = random_loops.kernels(self.seed)
        parts.append(loops)
        parts.append("[MethodImpl(MethodImplOptions.NoOptimization)] public static ulong Run()\n{\n"
                     + "\n".join([f"Reset(); {resets}", *runs, run_loops, "return hash;"]) + "\n}")
        return f"static class P{self.seed}\n{{\n" + "\n".join(parts) + "\n}\n"


def assembly_source(seeds: range) -> str:
    """A program that runs those of `seeds`, and prints a line for each."""
    calls = "\n".join(f'Console.WriteLine("{seed} " + P{seed}.Run());' for seed in seeds)
    main = f"static class Program {{ static void Main() {{\n{calls}\n}} }}\n"
    return "\n".join([PRELUDE, random_loops.PRELUDE, *(Writer(seed).program() for seed in seeds), main])
