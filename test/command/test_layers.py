"""test/layers.py, on a small tree that keeps to the order until a fault is planted."""

import re

from harness import CHECKOUT, CommandTest, Completed

SOURCES = {
    "vm/base/text.h": "void text_add(void);",
    "vm/base/text.c": "void text_add(void) {}",
    "gc/gc.h": "void gc_collect(void);",
    "gc/hooks.h": "void gc_hook_stop_world(void);",
    "gc/collect.c": '#include "gc/hooks.h"\n#include "vm/base/text.h"\n'
                    "void gc_collect(void) { text_add(); gc_hook_stop_world(); }",
    "loader/image.c": "void image_open(void) {}",
    "vm/runtime/world.h": "void world_stop(void);",
    "vm/runtime/world.c": '#include "gc/gc.h"\nvoid world_stop(void) { gc_collect(); }\n'
                          "void gc_hook_stop_world(void) {}",
    "vm/runtime/sync/monitor.c": "void monitor_enter(void) {}",
}


def calling(function: str) -> str:
    return f"void {function}(void);\nvoid planted(void) {{ {function}(); }}"


class Layers(CommandTest):
    def check(self, planted: dict[str, str]) -> Completed:
        """Sources under arch/ get no object, as those of another back end have none."""
        sources = SOURCES | planted
        for name, text in sources.items():
            for root in self.folder, self.folder / "obj":
                (root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text + "\n")
        for name in sources:
            if name.endswith(".c") and not name.startswith("arch/"):
                self.succeed("cc", "-I.", "-c", name, "-o", f"obj/{name}.o")
        return self.execute(CHECKOUT / "test/layers.py", "--root", self.folder, "obj")

    def assert_fault(self, planted: dict[str, str], start: str) -> None:
        done = self.check(planted)
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, rf"\A{re.escape(start)}.*\n\Z")

    def test_an_ordered_tree_passes_and_its_hooks_are_counted(self) -> None:
        done = self.check({})
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        self.assertIn("hooks: 1 (gc 1)", done.stdout)

    def test_an_include_against_the_order(self) -> None:
        self.assert_fault({"gc/planted.h": '#include "vm/runtime/world.h"'},
                          "gc/planted.h: includes vm/runtime/world.h")

    def test_an_include_by_a_relative_path(self) -> None:
        self.assert_fault({"gc/planted.h": '#include "../vm/runtime/world.h"'},
                          "gc/planted.h: includes vm/runtime/world.h")

    def test_a_call_against_the_order_without_an_include(self) -> None:
        self.assert_fault({"gc/planted.c": calling("world_stop")}, "gc/planted.c: uses world_stop")

    def test_a_call_from_another_back_end(self) -> None:
        self.assert_fault({"arch/arm/t32/abi.c": calling("world_stop")}, "arch/arm/t32/abi.c: uses world_stop")

    def test_a_call_into_a_later_sub_folder(self) -> None:
        self.assert_fault({"vm/runtime/planted.c": calling("monitor_enter")},
                          "vm/runtime/planted.c: uses monitor_enter")

    def test_the_collector_may_not_use_the_loader_before_it(self) -> None:
        self.assert_fault({"gc/planted.c": calling("image_open")}, "gc/planted.c: uses image_open")

    def test_a_hook_serves_only_its_own_layer(self) -> None:
        self.assert_fault({"loader/planted.c": calling("gc_hook_stop_world")},
                          "loader/planted.c: uses gc_hook_stop_world")

    def test_a_hook_that_nothing_calls(self) -> None:
        self.assert_fault({"gc/hooks.h": SOURCES["gc/hooks.h"] + "\nvoid gc_hook_idle(void);"},
                          "gc/hooks.h: gc does not call gc_hook_idle")

    def test_a_folder_that_the_table_lacks(self) -> None:
        self.assert_fault({"vm/new/planted.h": ""}, "vm/new/planted.h: is in no layer")
