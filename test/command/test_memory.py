"""The collector's modes and limits, as the command's user meets them."""

from __future__ import annotations

import json
from typing import Any

from harness import CHECKOUT, CLIVM, CommandTest, built, output_of

LIVE_GRAPH = "bench/gc/live_graph"
MIB = 1 << 20


class MemoryTest(CommandTest):
    def report(self, *arguments: str) -> Any:
        self.succeed(CLIVM, "--gc-stats=json", "--report=report.json", *arguments)
        return json.loads((self.folder / "report.json").read_text())

    def test_background_mode_marks_beside_the_program(self) -> None:
        stats = self.report(str(built(LIVE_GRAPH)), "20")
        for key in ("young", "background", "watch_pages", "moved_bytes"):
            self.assertGreater(stats[key], 0, key)

    def test_threads_stop_on_a_kernel_without_membarrier(self) -> None:
        self.succeed("cc", "-shared", "-fPIC", "-o", "shim.so", CHECKOUT / "test/command/no_membarrier.c")
        program = "programs/threads/safepoints"
        done = self.succeed(CLIVM, built(program), LD_PRELOAD=str(self.folder / "shim.so"),
                            ASAN_OPTIONS="verify_asan_link_order=0")
        self.assertEqual((done.stdout, done.stderr), (output_of(program), "no membarrier\n"))

    def test_blocking_mode_has_no_cycles(self) -> None:
        stats = self.report("--gc=blocking", str(built(LIVE_GRAPH)), "20")
        self.assertGreater(stats["full"], 0)
        self.assertEqual((stats["background"], stats["watch_pages"]), (0, 0))

    def test_buffers_take_no_memory_until_they_are_used(self) -> None:
        stats = self.report(str(built("command/probe")), "buffers:600")
        self.assertGreater(stats["allocated_bytes"], 600 * MIB)
        self.assertLess(stats["memory"]["peak_bytes"], 200 * MIB)

    def test_a_tight_heap_limit_holds(self) -> None:
        stats = self.report("--heap-limit=24m", str(built(LIVE_GRAPH)), "20")
        self.assertEqual(stats["heap_limit_bytes"], 24 * MIB)
        self.assertLessEqual(stats["peak_heap_bytes"], 25 * MIB)

    def test_a_program_that_does_not_fit_gets_an_exception(self) -> None:
        done = self.execute(CLIVM, "--heap-limit=8m", built(LIVE_GRAPH), "20")
        self.assertIn("System.OutOfMemoryException", done.stderr)
        self.assertIn("LiveGraph.Main", done.stderr)

    def test_a_tool_runs_in_little_address_space(self) -> None:
        if "sanitize" in CLIVM.parts:
            self.skipTest("AddressSanitizer needs all the address space that it can get")
        tool = "bench/startup/cli_tool"
        done = self.succeed("sh", "-c", 'ulimit -v 131072 && exec "$@"', "sh", CLIVM, built(tool),
                            "60", "--top", "3", "--unit", "km")
        self.assertEqual(done.stdout, output_of(tool))

    def available_and_threshold(self, **variables: str) -> list[int]:
        done = self.succeed(CLIVM, built("command/memory_info"), **variables)
        return [int(word) for word in done.stdout.split()]

    def test_the_limits_of_dotnet_are_honoured(self) -> None:
        parts = {f"DOTNET_GCHeapHardLimit{heap}": "4000000" for heap in ("SOH", "LOH", "POH")}
        self.assertEqual(self.available_and_threshold(**parts)[0], 192 * MIB)
        memory = {"DOTNET_GCTotalPhysicalMemory": f"{1000 * MIB:x}"}
        self.assertEqual(self.available_and_threshold(**memory), [750 * MIB, 900 * MIB])
        shares = {f"DOTNET_GCHeapHardLimit{heap}Percent": "a" for heap in ("SOH", "LOH", "POH")}
        self.assertEqual(self.available_and_threshold(**memory, **shares)[0], 300 * MIB)

    def test_the_figures_of_memory_agree_in_little_address_space(self) -> None:
        if "sanitize" in CLIVM.parts:
            self.skipTest("AddressSanitizer needs all the address space that it can get")
        for limit in ("-v", "-d"):
            done = self.succeed("sh", "-c", f'ulimit {limit} 1048576 && exec "$@"', "sh", CLIVM,
                                built("command/memory_info"), "load")
            available, threshold, load = map(int, done.stdout.split())
            self.assertTrue(0 < load < threshold <= available < 1024 * MIB, done.stdout)

    def test_workers_share_collections_and_may_outnumber_the_processors(self) -> None:
        alone = self.report("--gc-workers=1", "--gc=blocking", str(built(LIVE_GRAPH)), "20")
        self.assertEqual((alone["young_shared"], alone["helped_bytes"]), (0, 0))
        program = "programs/gc/graph_survival"
        done = self.succeed(CLIVM, "--gc-workers=12", "--stress=gc", "--gc-stats=json", built(program))
        self.assertEqual(done.stdout, output_of(program))
        self.assertGreater(json.loads(done.stderr)["helped_bytes"], 0)

    def test_the_report_divides_pauses_into_phases_and_lengths(self) -> None:
        stats = self.report(str(built(LIVE_GRAPH)), "20")
        self.assertGreater(stats["phases"]["safepoint"]["max_seconds"], 0)
        self.assertAlmostEqual(sum(phase["total_seconds"] for phase in stats["phases"].values()),
                               stats["total_pause_seconds"], places=5)
        self.assertEqual(sum(bucket["pauses"] for bucket in stats["pause_histogram"]), stats["pauses"])
