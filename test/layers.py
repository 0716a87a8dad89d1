#!/usr/bin/env python3
"""Checks that each source file includes, and links against, only its own layer and those before it.

The one exception is a hook: a function that a layer declares in its hooks.h, and that a later layer defines.
"""

import argparse
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

# A layer may use the rows above it, and the layers before it in its own row. A layer is a folder, without its
# sub-folders. Patterns after the folder add its part of arch/, where BACK_END stands for the folder of each back end.
# A file belongs to the first layer that matches it.
ROWS = [
    ["vm/base BACK_END/platform.h"],
    ["loader", "gc"],
    ["vm/types"],
    ["vm/code arch/abi.h BACK_END/target.h BACK_END/abi.c"],
    ["vm/runtime arch/arch.h arch/assembler.* arch/tools.h BACK_END/stubs.* BACK_END/encode.* BACK_END/tools.c",
     "vm/runtime/sync"],
    ["vm/binder"],
    ["vm/stubs", "vm/interop"],
    ["vm/jit/ir BACK_END/operations.c", "vm/jit/emit arch/instructions.h arch/arm/*.c BACK_END/*", "vm/jit/import",
     "vm/jit/opt"],
    ["vm/image", "vm/tier", "vm/cache"],
    ["vm/diag/port", "vm/diag", "vm/diag/inspect", "vm/diag/trace"],
    ["vm/debugger/eval", "vm/debugger"],
    ["vm/corelib", "vm/corelib/gc", "vm/corelib/threading", "vm/corelib/reflection", "vm/corelib/emit",
     "vm/corelib/interop", "vm/corelib/system", "vm/corelib/net10", "vm/corelib/net11",
     "vm/corelib/survey"],
    ["vm/engine", "cmd", "embed"],
]
# Layers of one row that may not use each other at all.
INDEPENDENT = {"loader", "gc"}

BACK_ENDS = ["arch/x86", "arch/arm/a64", "arch/arm/t32"]
SOURCE_FOLDERS = ["arch", "cmd", "embed", "gc", "loader", "vm"]

INCLUDE = re.compile(r'^\s*#\s*include\s+"([^"]+)"', re.MULTILINE)
COMMENT_OR_STRING = re.compile(r'/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"', re.DOTALL)
WORD = re.compile(r"(?<![\w.])(?<!->)\w+")  # but not the name of a member
FUNCTION = re.compile(r"^\w[^(\n]*?(\w+)\([^;{]*\{", re.MULTILINE)
HOOK = re.compile(r"\b(\w+_hook_\w+)\s*\(")


@dataclass(frozen=True)
class Layer:
    rank: int
    folder: str
    patterns: tuple[str, ...]

    def may_use(self, other: "Layer") -> bool:
        return other == self or (other.rank < self.rank and not {self.folder, other.folder} <= INDEPENDENT)


def list_layers() -> list[Layer]:
    entries = (entry.split() for row in ROWS for entry in row)
    return [Layer(rank, folder, tuple(p.replace("BACK_END", back_end) for p in patterns for back_end in BACK_ENDS))
            for rank, (folder, *patterns) in enumerate(entries)]


LAYERS = list_layers()


@cache
def layer_of(path: Path) -> Layer | None:
    return next((layer for layer in LAYERS if path.parent == Path(layer.folder) or
                 any(path.match(pattern) for pattern in layer.patterns)), None)


class Tree:
    """The sources under `root`, and the symbols of those that have an object under `objects`."""

    def __init__(self, root: Path, objects: Path) -> None:
        self.texts = {path.relative_to(root): path.read_text() for folder in SOURCE_FOLDERS
                      for path in sorted((root / folder).rglob("*.[chS]"))}
        self.definitions: dict[str, Path] = {}
        self.uses: dict[Path, set[str]] = {}
        candidates = {str(objects / f"{source}.o"): source for source in self.texts}
        compiled = {file: source for file, source in candidates.items() if Path(file).exists()}
        if not compiled:
            sys.exit(f"layers.py: no objects in {objects}")
        self.read_symbols(compiled)
        # The sources of the other back ends have no objects. There, each word that names a symbol counts as a use,
        # unless the file itself defines a function of that name.
        for source in self.texts.keys() - compiled.values():
            if source.suffix != ".h":
                code = self.code(source)
                self.uses[source] = set(WORD.findall(code)) - set(FUNCTION.findall(code))

    def read_symbols(self, compiled: dict[str, Path]) -> None:
        listing = subprocess.run(["nm", "--portability", "--print-file-name", "--extern-only", *compiled],
                                 check=True, capture_output=True, text=True).stdout
        for line in listing.splitlines():
            file, _, entry = line.rpartition(": ")
            symbol, kind = entry.split()[:2]
            if kind in "Uvw":
                self.uses.setdefault(compiled[file], set()).add(symbol)
            else:
                self.definitions[symbol] = compiled[file]

    def code(self, source: Path) -> str:
        return COMMENT_OR_STRING.sub(" ", self.texts[source])

    def includes(self, source: Path) -> Iterator[Path]:
        """A name is looked up as the compiler does it: beside the source, from the root, and in each back end."""
        for name in INCLUDE.findall(self.texts[source]):
            paths = (Path(os.path.normpath(Path(folder, name))) for folder in (str(source.parent), ".", *BACK_ENDS))
            yield from (path for path in paths if path in self.texts)

    def hooks(self, layer: Layer) -> set[str]:
        header = Path(layer.folder, "hooks.h")
        return set(HOOK.findall(self.code(header))) if header in self.texts else set()


def check_source(tree: Tree, source: Path, layer: Layer) -> Iterator[str]:
    for header in tree.includes(source):
        other = layer_of(header)
        if other and not layer.may_use(other):
            yield f"{source}: includes {header}, but {layer.folder} may not use {other.folder}"
    for symbol in sorted((tree.uses.get(source, set()) & tree.definitions.keys()) - tree.hooks(layer)):
        other = layer_of(tree.definitions[symbol])
        if other and not layer.may_use(other):
            yield (f"{source}: uses {symbol} of {tree.definitions[symbol]}, "
                   f"but {layer.folder} may not use {other.folder}")


def check_hooks(tree: Tree, layer: Layer) -> Iterator[str]:
    """A hook that its layer does not call, or could call without being a hook, would only inflate the list."""
    used = {symbol for source, symbols in tree.uses.items() if layer_of(source) == layer for symbol in symbols}
    for hook in sorted(tree.hooks(layer)):
        other = layer_of(tree.definitions[hook]) if hook in tree.definitions else None
        if hook not in used:
            yield f"{layer.folder}/hooks.h: {layer.folder} does not call {hook}"
        elif not other or layer.may_use(other):
            yield f"{layer.folder}/hooks.h: no later layer defines {hook}"


def find_faults(tree: Tree) -> Iterator[str]:
    for source in tree.texts:
        layer = layer_of(source)
        if layer:
            yield from check_source(tree, source, layer)
        else:
            yield f"{source}: is in no layer; see ROWS in test/layers.py"
    for layer in LAYERS:
        yield from check_hooks(tree, layer)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("objects", type=Path, help="the folder of a build's objects, such as build/obj")
    parser.add_argument("--root", type=Path, default=Path(__file__).parent.parent, help="the source tree")
    options = parser.parse_args()
    tree = Tree(options.root, options.objects)
    faults = list(find_faults(tree))
    for fault in faults:
        print(fault, file=sys.stderr)
    counts = {layer.folder: len(tree.hooks(layer)) for layer in LAYERS}
    shares = ", ".join(f"{folder} {count}" for folder, count in counts.items() if count)
    print(f"{len(LAYERS)} layers; hooks: {sum(counts.values())} ({shares})")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
