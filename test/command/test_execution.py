"""What holds only under the default tiers, beside `dotnet`, or under a limit of the system's."""

import toolchain
from harness import CLIVM, CommandTest, built


class ExecutionTest(CommandTest):
    def test_temporaries_of_main_stay_alive(self) -> None:
        self.assertEqual(self.succeed(CLIVM, built("command/timer_in_main")).stdout,
                         "a new timer still ticks: True\na timer from a call still ticks: True\n")

    def test_named_mutex_is_shared_with_dotnet(self) -> None:
        program = built("command/named_mutex_with_dotnet")
        for parent, child in ((CLIVM, toolchain.dotnet()), (toolchain.dotnet(), CLIVM)):
            self.assertEqual(self.succeed(str(parent), program, str(child)).stdout,
                             "busy taken abandoned abandoned taken\n" * 4)

    def test_optimizer_declines_without_memory(self) -> None:
        done = self.succeed(CLIVM, "--jit-stats", built("command/starved_optimizer"))
        self.assertEqual(done.stdout, f"{2000 * 30_001}\n")
        self.assertIn("no memory left", done.stderr)
