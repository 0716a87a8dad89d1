"""--inspect and EventPipe on .NET 11, whose library keeps the locks and whose async methods have no state machines."""

from pathlib import Path

import net11
import test_inspect
import test_tracing
import toolchain
from diagnosed import DiagnosticTest
from harness import CHECKOUT, CLIVM


class OnNet11(DiagnosticTest):
    options = (f"--class-library={CLIVM.parent}/net11/library",)
    runtime_async = True

    def assembly(self, program: str) -> Path:
        return toolchain.Program(CHECKOUT / f"test/{program}.cs", net11.target(self.runtime_async)).build()


class Stacks(OnNet11, test_inspect.Stacks):
    pass


class StacksWithStateMachines(Stacks):
    runtime_async = False


class Heap(OnNet11, test_inspect.Heap):
    pass


class Sessions(OnNet11, test_tracing.Sessions):
    pass
