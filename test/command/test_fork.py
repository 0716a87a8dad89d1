"""A program that calls fork through P/Invoke."""

from pathlib import Path

from harness import CHECKOUT, CLIVM, CommandTest, built


class Fork(CommandTest):
    def test_the_child_starts_its_own_compiler(self) -> None:
        done = self.succeed(CLIVM, built("command/forking"), DOTNET_PROCESSOR_COUNT="2")
        self.assertEqual(done.stdout, "child: 1 compiler\nparent: 1 compiler\n")

    def test_the_child_keeps_code_that_the_parent_frees_before_it_runs(self) -> None:
        self.succeed("cc", "-shared", "-fPIC", "-o", "shim.so", CHECKOUT / "test/command/slow_child.c")
        for option in "--tier=auto", "--perf-map":
            done = self.succeed(CLIVM, "--no-images", "--stress=pitch", option, built("command/fork_and_pitch"),
                                LD_PRELOAD=str(self.folder / "shim.so"), ASAN_OPTIONS="verify_asan_link_order=0")
            process, status = done.stdout.split()
            Path(f"/tmp/perf-{process}.map").unlink(missing_ok=True)
            self.assertEqual(status, "42")
