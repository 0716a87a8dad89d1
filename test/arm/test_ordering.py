"""Reads the instructions that each rule of the memory model becomes on ARM, since qemu runs code without them too.

CLIVM is build/aarch64/run or build/armhf/run.
"""

from __future__ import annotations

import re

from harness import CLIVM, CommandTest, built

REFERENCE_STORES = ["StoreField", "StoreStatic", "StoreThroughRef", "StoreElement"]
STRUCT_STORES = ["StoreStruct", "StoreStaticStruct"]

# What the listing of each method must contain, with an instruction on each line.
AARCH64 = {
    "VolatileLoad": r"ldar w",
    "VolatileFloatLoad": r"ldar w",
    "VolatileStore": r"stlr w",
    "VolatileFloatStore": r"stlr w",
    **dict.fromkeys(REFERENCE_STORES, r"stlr x"),
    **dict.fromkeys(STRUCT_STORES, r"dmb ish\nldu?r q.*\nstr q|stlr x(.|\n)*stlr x"),
    "Exchange": r"ldaxr w.*\nstlxr .*\ncbnz .*\ndmb ish\n",
    "CompareExchange": r"ldaxr x.*\ncmp .*\nb\.ne .*\nstlxr .*\ncbnz .*\ndmb ish\n",
    "InitializeClass": r"ldarb? ",
    "FullFence": r"dmb ish\n",
    "ReadBarrier": r"dmb ishld\n",
    "WriteBarrier": r"dmb ish\n",
}
ARMV7 = {
    **dict.fromkeys(["VolatileLoad", "VolatileFloatLoad"], r"ldr.*\n(vmov.*\n)?dmb ish\n"),
    **dict.fromkeys(["VolatileStore", "VolatileFloatStore", *REFERENCE_STORES], r"dmb ish\n(.*\n){0,2}v?str"),
    **dict.fromkeys(STRUCT_STORES, r"dmb ish\n(.*\n){0,3}v?st[rm]"),
    "InitializeClass": r"ldr.*\ndmb ish\n",
    "Exchange": r"dmb ish\nldrex .*\n(.*\n){0,3}strex .*\n(.*\n){0,3}dmb ish\n",
    **dict.fromkeys(["FullFence", "ReadBarrier", "WriteBarrier"], r"dmb ish\n"),
}


class OrderingTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.is_aarch64 = "AArch64" in self.succeed(CLIVM, "--version").stdout

    def listings(self, tier: str, methods: str = "Ordering::*", **environment: str) -> dict[str, str]:
        dump = self.succeed(CLIVM, f"--tier={tier}", "--dump=asm", f"--method={methods}", built("arm/ordering"),
                            **environment).stderr
        return {name: "".join(f"{line}\n" for line in re.findall(r"^ +[0-9a-f]+  (.*?) *$", text, re.MULTILINE))
                for name, text in re.findall(r"^=== .*::(\S+) .*\n((?:(?!===).*\n)*)", dump, re.MULTILINE)}

    def test_each_rule_in_each_tier(self) -> None:
        for tier in ("baseline", "optimized"):
            listings = self.listings(tier)
            for method, pattern in (AARCH64 if self.is_aarch64 else ARMV7).items():
                with self.subTest(tier=tier, method=method):
                    self.assertRegex(listings[method], pattern)
            for method in ("PlainLoad", "PlainStore"):
                with self.subTest(tier=tier, method=method):
                    self.assertNotRegex(listings[method], r"dmb|ldar|stlr")

    def test_lse_atomics_where_the_processor_has_them(self) -> None:
        if not self.is_aarch64:
            self.skipTest("LSE is part of AArch64")
        # Capstone 4 knows no LSE instruction, so this shows only that the loops are gone, and that the code runs.
        listings = self.listings("optimized", QEMU_CPU="max")
        for method in ("Exchange", "Add", "CompareExchange"):
            with self.subTest(method=method):
                self.assertNotRegex(listings[method], r"ldaxr|dmb")

    def test_armv7_uses_sixteen_double_registers(self) -> None:
        if self.is_aarch64:
            self.skipTest("AArch64 has 32")
        for method, listing in self.listings("optimized", "*").items():
            with self.subTest(method=method):
                self.assertNotRegex(listing, r"\bd(1[6-9]|2\d|3[01])\b|\bq\d|[su]div")
