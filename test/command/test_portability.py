"""The executable loads with the oldest C library that the README names. CLIVM may be build/TARGET/run."""

import re

from harness import CHECKOUT, CLIVM, CommandTest


def version_of(text: str) -> list[int]:
    return [int(part) for part in text.split(".")]


class Portability(CommandTest):
    def test_no_symbol_needs_a_later_glibc(self) -> None:
        if "sanitize" in CLIVM.parts:
            self.skipTest("the sanitizers bring needs of their own")
        [promised] = set(re.findall(r"glibc (\d+\.\d+)", (CHECKOUT / "README.md").read_text()))
        listing = self.succeed("readelf", "--wide", "--dyn-syms", CLIVM.with_name("clivm")).stdout
        symbols = re.findall(r"(\w+)@+GLIBC_([\d.]+)", listing)
        self.assertIn("dlopen", dict(symbols))
        # A glibc from 2.38 on gives these old functions new versions; a build with an older one gets the old.
        renewed = r"__isoc23_\w+|fmodf?"
        self.assertEqual([name for name, version in symbols
                          if version_of(version) > version_of(promised) and not re.fullmatch(renewed, name)], [])
