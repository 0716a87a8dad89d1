"""Sets gdb up for a program that runs under `clivm --debug`; see docs/diagnostics.md.

    gdb -x clivm-gdb.py --args clivm --debug app.dll
"""

from __future__ import annotations

import signal
import struct
from collections.abc import Iterator

import gdb

LONGEST_STRING = 10_000

# clivm turns faults into exceptions, samples with SIGPROF, and answers three real-time signals.
gdb.execute(f"handle SIGSEGV SIGBUS SIGPIPE SIGPROF SIG{signal.SIGRTMIN + 1} SIG{signal.SIGRTMIN + 2} "
            f"SIG{signal.SIGRTMIN + 3} nostop noprint pass", to_string=True)
# A method has no code until it is first called.
gdb.execute("set breakpoint pending on")
gdb.execute("set print thread-events off")
for pattern in ("arch/*/*", "arch/*/*/*", "gc/*.c", "vm/*/*", "vm/*/*/*"):
    gdb.execute(f"skip -gfile {pattern}", to_string=True)


class Plain:
    def __init__(self, text: str, hint: str | None = None) -> None:
        self.text, self.hint = text, hint

    def to_string(self) -> str:
        return self.text

    def display_hint(self) -> str | None:
        return self.hint


class Vector:
    def __init__(self, vector: gdb.Value) -> None:
        self.vector = vector

    def to_string(self) -> str:
        return f"{self.vector.type.name[:-2]}[{int(self.vector['length'])}]"

    def children(self) -> Iterator[tuple[str, gdb.Value]]:
        for index in range(int(self.vector["length"])):
            yield f"[{index}]", self.vector["items"][index]

    def display_hint(self) -> str:
        return "array"


class Instance:
    """An object's fields. Those that are objects in turn show only their class, so that a cycle ends."""

    def __init__(self, instance: gdb.Value) -> None:
        self.instance = instance

    def to_string(self) -> str:
        return f"{self.instance.type.name}"

    def children(self) -> Iterator[tuple[str, gdb.Value]]:
        for field in self.instance.type.fields():
            yield str(field.name), self.instance[field]


def is_managed(kind: gdb.Type) -> bool:
    return kind.code == gdb.TYPE_CODE_STRUCT and kind.objfile is not None and "in-memory" in str(kind.objfile.filename)


def printer_for(value: gdb.Value) -> Plain | Vector | Instance | None:
    if value.type.code != gdb.TYPE_CODE_PTR or not is_managed(value.type.target()):
        return None
    if int(value) == 0:
        return Plain("null")
    target = value.dereference()
    name = str(target.type.name)
    if name == "System.String":
        length = min(int(target["length"]), LONGEST_STRING)
        units = bytes(gdb.selected_inferior().read_memory(target["items"].address, 2 * length)) if length else b""
        return Plain(units.decode("utf-16-le", "replace"), "string")
    return Vector(target) if name.endswith("[]") and target.type.fields() else Instance(target)


gdb.pretty_printers.append(printer_for)
gdb.execute("set print max-depth 3")


class StepIn:
    """Lets `step` enter the program's next method, wherever the call leads first.

    A call may pass through a stub, the compiler or the class library, all of which gdb steps over. So for the length of
    one `step`, every method that has source, and each that is compiled meanwhile, has a breakpoint on this thread.
    """

    def __init__(self) -> None:
        self.thread: int | None = None
        self.breakpoints: dict[int, gdb.Breakpoint] = {}
        gdb.events.new_objfile.connect(self.cover_methods)
        gdb.events.stop.connect(self.end)
        gdb.events.exited.connect(self.end)

    def begin(self) -> None:
        self.thread = gdb.selected_thread().global_num if gdb.selected_thread() else None
        self.cover_methods()

    @staticmethod
    def first_statements() -> Iterator[int]:
        """Newest first, from the list that vm/diag/debug.c keeps."""
        word = gdb.lookup_type("void").pointer().sizeof
        code = "I" if word == 4 else "Q"

        def read(address: int) -> int:
            return int(struct.unpack(f"<{code}", gdb.selected_inferior().read_memory(address, word))[0])

        entry = read(int(gdb.parse_and_eval("(unsigned long)&__jit_debug_descriptor")) + 8 + word)
        while entry:
            yield read(entry + (24 if word == 4 else 32))
            entry = read(entry)

    def cover_methods(self, event: gdb.NewObjFileEvent | None = None) -> None:
        if self.thread is None:
            return
        for address in self.first_statements():
            if address and address not in self.breakpoints:
                entry = self.breakpoints[address] = gdb.Breakpoint(f"*{address}", internal=True)
                entry.thread, entry.silent = self.thread, True
            if event:
                break

    def end(self, event: object) -> None:
        entered = any(hit in self.breakpoints.values() for hit in getattr(event, "breakpoints", []))
        for entry in self.breakpoints.values():
            entry.delete()
        self.breakpoints.clear()
        self.thread = None
        if entered:
            gdb.execute("frame")


step_in = StepIn()
gdb.execute("define hook-step\npython step_in.begin()\nend")
