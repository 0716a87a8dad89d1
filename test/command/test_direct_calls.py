"""Calls between optimized methods are linked in the collector's pauses, and follow their callees' code."""

from __future__ import annotations

import json
import platform
import unittest

from harness import CLIVM, CommandTest, built, output_of


@unittest.skipUnless(platform.machine() == "x86_64", "only x86-64 links calls")
class DirectCallTest(CommandTest):
    def report_of(self, expected: str, *arguments: str) -> dict[str, int]:
        *options, scenario = arguments
        program = built("command/direct_calls")
        done = self.succeed(CLIVM, "--jit-stats=json", "--stress=tier", *options, program, scenario)
        self.assertEqual(done.stdout, expected)
        report: dict[str, int] = json.loads(done.stderr)
        return report

    def test_a_call_follows_new_code_without_a_collection(self) -> None:
        report = self.report_of("-599960 200020\n", "change")
        self.assertGreater(report["linked_calls"], 0)
        self.assertGreater(report["reoptimizations"], 0)
        self.assertLess(report["deoptimizations"], 2000)

    def test_a_running_caller_outlives_its_pitched_callee(self) -> None:
        report = self.report_of("58 26\n", "--heap-limit=32m", "pitch")
        self.assertGreater(report["pitched_methods"], 0)
        self.assertGreater(report["unlinked_calls"], 0)

    def test_linking_can_be_turned_off(self) -> None:
        self.assertEqual(self.report_of("-599960 200020\n", "--disable-pass=direct_calls", "change")["linked_calls"], 0)

    def test_links_survive_pitching_at_every_chance(self) -> None:
        program = "programs/optimizer/deoptimization"
        done = self.succeed(CLIVM, "--jit-stats=json", "--stress=tier,pitch,gc", built(program))
        self.assertEqual(done.stdout, output_of(program))
        self.assertGreater(json.loads(done.stderr)["linked_calls"], 0)
