"""What a program drops gives its descriptors back."""

from __future__ import annotations

import json

from harness import CLIVM, CommandTest, built
from test_limits import ADDRESS_SPACE_CAP


class Unloading(CommandTest):
    def descriptor_bytes(self, kind: str, count: int) -> int:
        plugin = built("programs/reflection/unloading").with_suffix(".lib.dll")
        done = self.succeed(CLIVM, "--gc-stats=json", built("command/churn"), kind, str(count), plugin)
        return int(json.loads(done.stderr)["memory"]["types_bytes"])

    def test_descriptors_do_not_pile_up(self) -> None:
        # Each limit is well under what one of the kind takes while it lives.
        for kind, count, limit_bytes in ("context", 200, 5000), ("assembly", 2000, 300), ("method", 10000, 60), \
                                        ("thread", 3000, 60):
            with self.subTest(kind):
                growth = self.descriptor_bytes(kind, count + count // 4) - self.descriptor_bytes(kind, count // 4)
                self.assertLess(growth / count, limit_bytes)

    def test_running_out_of_collectible_memory_throws(self) -> None:
        done = self.succeed("prlimit", f"--as={ADDRESS_SPACE_CAP}", CLIVM, built("command/collectible_limit"))
        kinds = "large statics", "small statics", "dynamic methods", "assemblies", "contexts"
        self.assertEqual(done.stdout.splitlines(), [f"{kind}: True" for kind in kinds] + ["there is room again"])

    def test_a_large_heap_is_not_stopped_for_small_contexts(self) -> None:
        done = self.succeed(CLIVM, built("command/reload_in_large_heap"))
        self.assertLessEqual(int(done.stdout), 1)
