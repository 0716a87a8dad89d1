"""--profile, --debug and the signals that inspect a running program."""

from __future__ import annotations

import json
import os
import re
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

from harness import CHECKOUT, CLIVM, TIMEOUT_SECONDS, CommandTest, built

MIB = 1 << 20


class Profiles(CommandTest):
    def profile(self, kind: str, mode: str, report: str) -> tuple[str, str]:
        """The top rows, and the report."""
        done = self.succeed(CLIVM, f"--profile={kind}", f"--report={report}", built("command/profiled"), mode)
        return done.stderr, (self.folder / report).read_text()

    @staticmethod
    def totals(folded: str) -> Counter[str]:
        """The weight of the stacks that each frame is in."""
        totals: Counter[str] = Counter()
        for line in folded.splitlines():
            stack, weight = line.rsplit(" ", 1)
            totals.update(dict.fromkeys(stack.split(";"), int(weight)))
        return totals

    def test_time_is_shared_out_among_inlined_methods(self) -> None:
        rows, folded = self.profile("cpu", "time", "out.folded")
        totals = self.totals(folded)
        thrice, single = totals["Profiled::Thrice"], totals["Profiled::Single"]
        self.assertAlmostEqual(thrice / (thrice + single), 0.75, delta=0.05)
        self.assertGreater(thrice + single, 0.9 * totals["Profiled::Main"])
        self.assertIn("Profiled::Once", rows.splitlines()[2])

    def test_bytes_are_counted_by_type_and_by_stack(self) -> None:
        rows, folded = self.profile("alloc", "memory", "out.folded")
        table = {name: (float(size), int(count), live) for size, count, live, name
                 in re.findall(r"% +([\d.]+) MiB +(\d+) +([\d.]+ .iB) +(\S+)", rows)}
        self.assertEqual(table["Kept"][:2], (32, 1 << 19))
        self.assertEqual(table["Fleeting[]"][:2], (508, 1 << 19))
        self.assertAlmostEqual(float(table["Kept"][2].removesuffix(" MiB")), 32, delta=1.6)
        totals = self.totals(folded)
        self.assertAlmostEqual(totals["Profiled::Keep"] / MIB, 32, delta=1.6)
        self.assertAlmostEqual(totals["Profiled::Churn"] / MIB, 508, delta=25)

    def test_names_stay_text(self) -> None:
        _, page = self.profile("alloc", "name", "out.html")
        self.assertNotIn("<img", page)
        self.assertNotRegex(page, r"(src|href)=\"")
        data = json.loads(page.split('type="application/json">')[1].split("</script>")[0])
        self.assertTrue(any("</script><img src=x>" in name for _, name, _ in data["nodes"]))
        self.assertGreater(data["timeline"][-1]["compiled_methods"], 0)
        _, folded = self.profile("alloc", "name", "out.folded")
        self.assertRegex(folded, r"RunOddName;[^;\n]*<img src=x>[^;\n]*;System.Byte\[\] \d+\n")

    def test_sampling_survives_pitching(self) -> None:
        done = self.succeed(CLIVM, "--profile=cpu", "--stress=pitch", built("bench/startup/json_config"))
        self.assertIn("[compiler]", done.stderr)

    def test_perf_would_find_the_names(self) -> None:
        """It reads the map only for an address that lies in anonymous memory."""
        with subprocess.Popen([CLIVM, "--perf-map", built("command/profiled"), "wait"], text=True,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
            assert program.stdout
            program.stdout.readline()
            names = Path(f"/tmp/perf-{program.pid}.map")
            self.addCleanup(names.unlink)
            address = next(int(line.split()[0], 16) for line in names.read_text().splitlines() if "::Wait" in line)
            mappings = re.findall(r"(\w+)-(\w+) (.*)", Path(f"/proc/{program.pid}/maps").read_text())
            program.communicate("\n", timeout=TIMEOUT_SECONDS)
        holder = next(rest for low, high, rest in mappings if int(low, 16) <= address < int(high, 16))
        self.assertIn("/dev/zero", holder)


class Signals(CommandTest):
    def test_stacks_and_statistics_are_printed_and_the_program_goes_on(self) -> None:
        with subprocess.Popen([CLIVM, built("command/profiled"), "wait"], text=True, stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE) as program:
            assert program.stdout and program.stderr
            self.assertEqual(program.stdout.readline(), "waiting\n")
            program.send_signal(signal.SIGRTMIN + 1)
            stacks = program.stderr.readline()
            program.send_signal(signal.SIGRTMIN + 2)
            for line in program.stderr:
                if line.startswith("baseline"):
                    break
                stacks += line
            else:
                self.fail("no statistics")
            output, _ = program.communicate("more\n", timeout=TIMEOUT_SECONDS)
        self.assertEqual((program.returncode, output), (0, "read more\n"))
        self.assertRegex(stacks, r'"spinner", background\n(   at .*\n)*   at Profiled::Spin\n')
        self.assertRegex(stacks, r"Thread 1 .*\n(   at .*\n)*   at Profiled::Wait\n   at Profiled::Main\n")


class Debugger(CommandTest):
    """With CLIVM_CROSS=build/aarch64 or build/armhf, it debugs that build under qemu-user."""

    SOURCE = CHECKOUT / "test/command/debugged.cs"

    def line(self, comment: str) -> int:
        lines = self.SOURCE.read_text().splitlines()
        return next(number for number, text in enumerate(lines, 1) if text.endswith(f"// {comment}"))

    def start(self, *arguments: str | Path) -> tuple[list[str | Path], str]:
        """The debugger's command line, and the command that sets the program going."""
        emulated = os.environ.get("CLIVM_CROSS")
        if not emulated:
            return ["gdb", "--args", CLIVM, *arguments], "run"
        socket, folder = self.folder / "gdb.socket", Path(emulated).resolve()
        program = subprocess.Popen([folder / "run", *arguments], env=os.environ | {"QEMU_GDB": str(socket)})
        self.addCleanup(program.wait)
        self.addCleanup(program.kill)
        while not socket.exists() and program.poll() is None:
            time.sleep(0.05)
        return ["gdb-multiarch", "-iex", f"file {folder / 'clivm'}", "-iex", f"target remote {socket}"], "continue"

    def test_a_session_in_gdb(self) -> None:
        first, second, third, twice, greet, loop = map(self.line, "first second third twice greet loop".split())
        (debugger, *target), start = self.start("--debug", "--tier=optimized", built("command/debugged"))
        session = [
            (f"break debugged.cs:{first}", "pending"),
            (start, rf"Breakpoint 1, Program::Main \(\) at .*debugged.cs:{first}\n"),
            ("print count", r"= 20\n"),
            ("print text", r'= "héllo"\n'),
            ("print numbers", r"= System.Int32\[3\] = \{1, 2, 3\}"),
            ("print account", r'Account = \{Owner = "Ada", Opened = Friday, Next = Account'),
            ("next", rf"\b{second}\t"),
            ("print count", r"= 21\n"),
            ("step", rf"Program::Twice \(value=21\) at .*debugged.cs:{twice - 1}\n"),
            ("backtrace 2", rf"#1 .* Program::Main \(\) at .*debugged.cs:{second}\n"),
            ("next 2", rf"\b{twice + 1}\t"),
            ("print doubled", r"= 42\n"),
            ("finish", r"Program::Main"),
            ("next", rf"\b{third}\t"),
            ("step", rf"Account::Greet \(this=.*, times=42\) at .*debugged.cs:{greet}\n"),
            ("print this->Owner", r'= "Ada"\n'),
            (f"tbreak debugged.cs:{loop}", "Temporary"),
            ("continue", rf"\b{loop}\t"),
            ("print i", r"= 7\n"),
            ("print text", r'= "Ada x42"\n'),
            ("continue", r"exited normally"),
        ]
        commands = [word for command, _ in session for word in ("-ex", command, "-ex", r"echo @@\n")]
        done = self.succeed(debugger, "-nx", "-batch", "-x", CHECKOUT / "vm/diag/clivm-gdb.py", *commands, *target)
        for (command, expected), answer in zip(session, done.stdout.split("@@\n")):
            self.assertRegex(answer, expected, f"after `{command}`\n{done.stdout}\n{done.stderr}")
