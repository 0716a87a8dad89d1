"""Resource limits, hardened services, and programs that take over descriptors."""

from __future__ import annotations

import json
from pathlib import Path

from harness import CHECKOUT, CLIVM, CommandTest, built, output_of


class ResourceLimits(CommandTest):
    def run_under(self, limit: str, *arguments: str) -> str:
        if "sanitize" in CLIVM.parts:
            self.skipTest("AddressSanitizer needs all the memory that it can get")
        # As many malloc arenas as a machine with 16 processors would have.
        return self.succeed("sh", "-c", f'ulimit -s 8192 && ulimit {limit} && exec "$@"', "sh", CLIVM,
                            built("command/confined"), *arguments, GLIBC_TUNABLES="glibc.malloc.arena_test=128").stdout

    def test_threads_in_little_address_space(self) -> None:
        self.assertEqual(self.run_under("-v 4194304", "threads", "60"), "60\n")

    def test_threads_under_a_limit_on_data(self) -> None:
        self.assertEqual(self.run_under("-d 524288", "threads", "40"), "40\n")

    def test_a_small_stack_has_room_for_checked_recursion(self) -> None:
        self.assertEqual(self.run_under("-s 256", "recursion"), "True\n")


class Hardening(CommandTest):
    def check(self, rules: str) -> None:
        self.succeed("cc", "-o", "confine", CHECKOUT / "test/command/confine.c")
        confine: list[str | Path] = [self.folder / "confine", rules]
        if self.execute(*confine, "/bin/true").returncode == 77:
            self.skipTest(f"the kernel cannot apply {rules}")
        program, cache = "programs/core/linq", str(self.folder / "cache")
        self.succeed(*confine, CLIVM, "--pack=packed", built(program))
        commands: list[list[str | Path]] = [[CLIVM, built(program)], [self.folder / "packed"]]
        for command in commands:
            for option in "--make-image", "--stress=pitch,tier":
                done = self.succeed(*confine, *command, CLIVM_OPTIONS=f"--jit-stats=json {option}",
                                    XDG_CACHE_HOME=cache)
                report = json.loads(done.stderr)
                self.assertEqual((done.stdout, report["ignored_images"]), (output_of(program), []))
                self.assertGreater(report["image_methods"], 0)

    def test_without_memfd_create(self) -> None:
        self.check("memfd")

    def test_where_the_kernel_denies_new_code(self) -> None:
        self.check("mdwe")

    def test_where_a_filter_denies_both(self) -> None:
        self.check("memfd,filter")


class Descriptors(CommandTest):
    def take_over(self, *command: str | Path, **environment: str) -> Path:
        """Returns the path of the process's map for perf."""
        seen, total, process = self.succeed(*command, "descriptors", **environment).stdout.split()
        perf_map = Path(f"/tmp/perf-{process}.map")
        self.addCleanup(perf_map.unlink, missing_ok=True)
        self.assertEqual((seen, total, (self.folder / "own").read_bytes()), ("0", "4950", b""))
        return perf_map

    def test_compiled_code_has_none(self) -> None:
        self.take_over(CLIVM, "--stress=pitch", built("command/confined"))

    def test_packed_libraries_have_none(self) -> None:
        self.succeed(CLIVM, "--pack=packed", built("command/confined"))
        self.take_over(self.folder / "packed")

    def test_reports_reach_their_own_files(self) -> None:
        perf_map = self.take_over(CLIVM, "--perf-map", "--jit-stats=json", "--report=report", built("command/confined"))
        self.assertIn("baseline", json.loads((self.folder / "report").read_text()))
        self.assertIn("Constant", perf_map.read_text())
