"""Optimized code leaves out the paths that have never run, and is replaced once they do."""

from __future__ import annotations

import json

from harness import CLIVM, CommandTest, built, output_of

PROGRAM = "programs/optimizer/deoptimization"


class SpeculationTest(CommandTest):
    def report_of(self, *options: str) -> dict[str, int]:
        done = self.succeed(CLIVM, "--jit-stats=json", *options, built(PROGRAM))
        self.assertEqual(done.stdout, output_of(PROGRAM))
        report: dict[str, int] = json.loads(done.stderr)
        return report

    def test_each_kind_of_state_survives_an_exit(self) -> None:
        report = self.report_of("--stress=tier")
        self.assertGreater(report["deoptimizations"], 100)
        self.assertGreater(report["reoptimizations"], 10)

    def test_exits_survive_pitching(self) -> None:
        report = self.report_of("--stress=tier,pitch")
        self.assertGreater(report["pitches"], 0)
        self.assertGreater(report["deoptimizations"], 0)

    def test_speculation_can_be_turned_off(self) -> None:
        self.assertEqual(self.report_of("--stress=tier", "--disable-pass=speculation")["deoptimizations"], 0)

    def test_a_catch_block_that_has_never_run_is_an_exit_from_its_inlined_method(self) -> None:
        program = "programs/optimizer/inlined_catch"
        done = self.succeed(CLIVM, "--stress=tier", "--dump=ir", "--method=Program::LateCallers", built(program))
        first_optimized = done.stderr.partition("(optimized)")[2].partition("(optimized)")[0]
        self.assertRegex(first_optimized, r"h\d+: catch")
        self.assertRegex(first_optimized, r"h\d+: filter")
        self.assertRegex(first_optimized, r"landing.*\n(    .*\n)*    deoptimize")
        self.assertEqual(done.stdout, output_of(program))

    def test_loops_in_handlers_and_synchronized_methods_are_taken_over(self) -> None:
        program = "programs/optimizer/on_stack_replacement_handlers"
        for method in "InCatch", "InFinally", "ThrownFromLoop", "Nested", "Locked", "LockedAndThrowing":
            with self.subTest(method):
                done = self.succeed(CLIVM, "--stress=tier", "--dump=ir", f"--method=Program::{method}", built(program))
                self.assertIn("(optimized, from a loop)", done.stderr)
                self.assertEqual(done.stdout, output_of(program))

    def test_a_large_program_inlines_less_outside_loops(self) -> None:
        def calls_left(method: str, other_methods: int) -> int:
            done = self.succeed(CLIVM, "--stress=tier", "--dump=asm", f"--method=LargeProgram::{method}",
                                built("command/large_program"), str(other_methods))
            self.assertEqual(done.stdout, "True\n")
            return done.stderr.rpartition("(optimized")[2].count("call")

        self.assertGreater(calls_left("Straight", 1200), calls_left("Straight", 0))
        self.assertEqual(calls_left("Looping", 1200), calls_left("Looping", 0))

    def test_an_object_that_escapes_only_on_an_unseen_path_is_not_allocated(self) -> None:
        done = self.succeed(CLIVM, "--stress=tier", built("command/speculating"))
        self.assertEqual(done.stdout.splitlines(), ["Enumerate 0 9", "Box 0 -100", "Close 0 -199"])
