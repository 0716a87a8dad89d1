"""What a program drops gives its descriptors back."""

from __future__ import annotations

import json

from harness import CLIVM, CommandTest, built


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
