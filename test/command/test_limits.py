"""The limits in docs/limits.md: within them a program runs, and past them it is refused, under a cap on memory."""

from __future__ import annotations

import toolchain
from harness import CLIVM, CommandTest, Completed

ADDRESS_SPACE_CAP = "unlimited" if CLIVM.parent.name == "sanitize" else 4 << 30  # ASan reserves terabytes
PROCESSOR_CAP_SECONDS = 60


def assembly(members: str, work: str) -> str:
    """IL whose Main runs `work`, and prints `done` or the exception's class."""
    return f"""
        .assembly extern System.Runtime {{}} .assembly extern System.Console {{}} .assembly limits {{}}
        .class Box`1<T> extends [System.Runtime]System.Object {{}}
        {members}
        .method static void Work() noinlining {{ {work} ret }}
        .method static void Main() {{
            .entrypoint
            .locals (string result)
            .try {{ call void Work() ldstr "done" stloc.0 leave end }}
            catch [System.Runtime]System.Object {{
                callvirt instance class [System.Runtime]System.Type [System.Runtime]System.Object::GetType()
                callvirt instance string [System.Runtime]System.Object::ToString()
                stloc.0 leave end
            }}
            end: ldloc.0 call void [System.Console]System.Console::Write(string) ret
        }}"""


class LimitTest(CommandTest):
    def run_il(self, tier: str, members: str, work: str) -> Completed:
        source = self.folder / "limits.il"
        source.write_text(assembly(members, work))
        return self.execute("prlimit", f"--as={ADDRESS_SPACE_CAP}", f"--cpu={PROCESSOR_CAP_SECONDS}", CLIVM,
                            f"--tier={tier}", toolchain.Program(source).build())

    def expect(self, outcome: str, members: str, work: str) -> None:
        for tier in ("baseline", "optimized"):
            done = self.run_il(tier, members, work)
            self.assertEqual((done.returncode, done.stdout), (0, outcome), f"{tier}: {done.stderr[:500]}")

    def test_nesting_of_a_signature(self) -> None:
        for depth, outcome in ((100, "done"), (200, "System.BadImageFormatException")):
            self.expect(outcome, "", f"ldtoken {'class Box`1<' * depth}int32{'>' * depth} pop")

    def test_generic_struct_that_grows_for_ever(self) -> None:
        self.expect("System.TypeLoadException", """
            .class sealed sequential Grow`1<T> extends [System.Runtime]System.ValueType {
                .field valuetype Grow`1<class Box`1<!T>> inner }""", "sizeof valuetype Grow`1<int32> pop")

    def test_chain_of_base_classes(self) -> None:
        for depth, outcome in ((500, "done"), (2000, "System.TypeLoadException")):
            chain = "".join(f".class C{i + 1} extends C{i} {{}}\n" for i in range(depth))
            self.expect(outcome, ".class C0 extends [System.Runtime]System.Object {}\n" + chain,
                        f"ldc.i4.1 newarr C{depth} pop")

    def test_structs_that_double_in_size(self) -> None:
        def doubled(times: int) -> str:
            return "".join(f""".class sealed sequential S{i + 1} extends [System.Runtime]System.ValueType {{
                .field {f'valuetype S{i}' if i else 'object'} a .field {f'valuetype S{i}' if i else 'object'} b }}\n"""
                           for i in range(times))
        self.expect("done", doubled(12), "sizeof S12 pop")
        self.expect("System.TypeLoadException", doubled(40), "sizeof S40 pop")

    def test_many_locals(self) -> None:
        count = 20_000
        uses = "".join(f"ldloc {i} stloc {i + 1}\n" for i in range(count - 1))
        self.expect("done", "", f".locals init ({', '.join(['object'] * count)}) {uses}")

    def test_long_method(self) -> None:
        blocks = "".join(f"ldsfld int32 n brfalse L{i} ldc.i4 {i} stsfld int32 n L{i}:\n" for i in range(20_000))
        self.expect("done", ".field static int32 n", blocks)

    def test_nested_handlers(self) -> None:
        depth = 500
        self.expect("done", "", ".try {\n" * depth + "".join(
            f"leave L{i} }} finally {{ endfinally }} L{i}: nop\n" for i in range(depth)))
