"""Tests how test/warm.py chooses benchmarks and treats their times, with made-up times in place of processes."""

from __future__ import annotations

import unittest
from unittest import mock

import warm

BENCHMARKS = [(owner, f"Method{n}") for owner in ["Plain", "Generic`1[Int32]", "Generic`1[String]"] for n in range(9)]


class WarmTest(unittest.TestCase):
    def measure(self, reruns: int, *times: float | None) -> tuple[float | None, float] | None:
        """`times` are dotnet's and clivm's in turn, and each must be asked for."""
        with mock.patch("warm.nanoseconds", side_effect=times) as run:
            result = warm.measure(["clivm"], [], 1, reruns)
        self.assertEqual(run.call_count, len(times))
        return result

    def test_a_sample_has_so_many_of_each_class_and_follows_the_seed(self) -> None:
        sample = warm.choose(BENCHMARKS, "", 2, "1")
        self.assertEqual([owner.partition("`")[0] for owner, _ in sample], ["Generic", "Generic", "Plain", "Plain"])
        self.assertEqual(warm.choose(BENCHMARKS[::-1], "", 2, "1"), sample)
        self.assertNotEqual(warm.choose(BENCHMARKS, "", 2, "2"), sample)

    def test_a_pattern_sees_the_type_and_the_method(self) -> None:
        self.assertEqual(warm.choose(BENCHMARKS, r"String\]\.Method3", None, ""), [("Generic`1[String]", "Method3")])

    def test_a_benchmark_that_fails_or_is_too_short_on_dotnet_does_not_count(self) -> None:
        self.assertIsNone(self.measure(2, None))
        self.assertIsNone(self.measure(2, 2.5))

    def test_a_failure_on_clivm_is_not_hidden_by_another_run(self) -> None:
        self.assertEqual(self.measure(2, 10, None), (None, 10))
        self.assertEqual(self.measure(2, 10, 20, 10, None), (None, 10))

    def test_only_an_outlier_runs_again_and_both_keep_their_best(self) -> None:
        self.assertEqual(self.measure(2, 10, 15), (15, 10))
        self.assertEqual(self.measure(2, 10, 30, 8, 35, 9, 20), (20, 8))
        self.assertEqual(self.measure(2, 10, 30, 11, 12), (12, 10))
