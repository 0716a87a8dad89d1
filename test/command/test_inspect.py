"""clivm --inspect, on programs with a planted leak, deadlock or hang; and what a crash leaves."""

from __future__ import annotations

import json
import random
import signal
import struct
import time
from collections.abc import Callable
from typing import Any

from diagnosed import OK, DiagnosticTest, Running, message, reply
from harness import CHECKOUT, CLIVM, TIMEOUT_SECONDS, built

PROGRAM = "command/troubled"
HOSTILE = "</script><img src=x onerror=window.injected=1>\x1b[2J\nend"
SCREEN_LINES = 24
INSPECT_HEAP = 0xC102

Report = dict[str, Any]


class InspectTest(DiagnosticTest):
    def text(self, kind: str, *words: str) -> str:
        return self.succeed(CLIVM, f"--inspect={kind}", *words).stdout

    def first_screen(self, kind: str, *words: str) -> str:
        return "\n".join(self.text(kind, *words).splitlines()[:SCREEN_LINES])

    def report(self, kind: str, *words: str, name: str = "report.json") -> Report:
        self.assertEqual(self.text(kind, *words, f"--report={name}"), "")
        report: Report = json.loads((self.folder / name).read_text())
        return report

    def stacks_once(self, program: Running, is_settled: Callable[[Report], bool]) -> Report:
        """The program's threads may still be on their way into their waits."""
        deadline = time.monotonic() + 20
        while not is_settled(report := self.report("stacks", program.pid)):
            self.assertLess(time.monotonic(), deadline, self.text("stacks", "report.json"))
        return report


class Heap(InspectTest):
    def test_the_first_screen_names_an_event_handlers_leak(self) -> None:
        program = Running(self, PROGRAM, "leak")
        self.assertRegex(self.first_screen("heap", program.pid),
                         r"Largest: System.Byte\[\]: 19.1 MiB in 200 .*\n  static field Troubled.Clock\n.*\n"
                         r"    .Ticked -> System.EventHandler .*\n(.*\n)+    ._target -> Page \(200\)\n    .pixels ")
        program.finish()

    def test_counts_retained_sizes_and_roots(self) -> None:
        heap = self.report("heap", Running(self, PROGRAM, "leak").pid)["heap"]
        types = {entry["name"]: entry for entry in heap["types"]}
        self.assertEqual(heap["bytes"], sum(entry["bytes"] for entry in heap["types"]))
        self.assertEqual([types[name]["count"] for name in ("Page", "Link", "Item")], [200, 20_000, 20_000])
        self.assertNotIn("Garbage", types)
        self.assertAlmostEqual(types["Page"]["retained_bytes"], 200 * 100_000, delta=200 * 100)
        self.assertGreater(types["Clock"]["retained_bytes"], types["Page"]["retained_bytes"])
        # The list and the array share their items, so neither retains them.
        self.assertEqual(types["Link"]["retained_bytes"], types["Link"]["bytes"])
        self.assertEqual(heap["roots"][0]["name"], "Troubled.Clock")
        for name, kind, root in (("InFrame", "frame", "Troubled::Main"), ("InHandle", "strong handle", ""),
                                 ("InThread", "thread-static field", "Troubled.perThread"),
                                 ("Dependent", "static field", "Troubled.key")):
            self.assertEqual(types[name]["paths"][0]["root"], {"kind": kind, "name": root})
        self.assertEqual([(step["type"], step["repeats"]) for step in types["Link"]["paths"][0]["steps"]],
                         [("Link", True)])

    def test_snapshots_are_compared_live_or_saved(self) -> None:
        program = Running(self, PROGRAM, "leak")
        self.text("heap", "--report=before.html", program.pid)
        program.tell("more")
        live = self.report("heap", "--since=before.html", program.pid, name="after.json")
        program.finish()
        grown = {entry["name"]: entry["count"] for entry in live["since"]["types"]}
        self.assertEqual((next(iter(grown)), grown["Page"]), ("System.Byte[]", 200))
        self.assertNotIn("Link", grown)
        self.assertEqual(self.report("heap", "--since=before.html", "after.json"), live)
        self.assertRegex(self.first_screen("heap", "--since=before.html", "after.json"),
                         r"\+19.1 MiB.*\n\nGrew most: System.Byte\[\].*\n  static field Troubled.Clock")

    def test_it_works_while_the_collector_is_stressed(self) -> None:
        program = Running(self, "command/service", options=("--stress=gc",))
        for _ in range(3):
            types = self.report("heap", program.pid)["heap"]["types"]
            self.assertEqual(next(entry["count"] for entry in types if entry["name"] == "Customer"), 5000)
        program.finish()

    def test_a_client_that_does_not_read_holds_nothing_up(self) -> None:
        program = Running(self, PROGRAM, "leak")
        self.assertEqual(reply(program.connect(message(INSPECT_HEAP, struct.pack("<I", 1))))[0], OK)
        self.assertEqual(program.tell("more"), "more")
        program.finish()


class SavedReports(InspectTest):
    FIRST_VERSION = CHECKOUT / "test/command/heap_report_1.json"

    def test_the_first_version_of_the_format_still_opens(self) -> None:
        saved = self.folder / "from windows.json"
        saved.write_bytes(b"\xEF\xBB\xBF" + self.FIRST_VERSION.read_bytes().replace(b"\n", b"\r\n"))
        self.assertIn("static field Shop.cache\n    -> Cache (1)\n    .entries -> System.Byte[] (4)",
                      self.text("heap", saved.name))

    def test_what_is_no_such_report_is_refused(self) -> None:
        whole = self.FIRST_VERSION.read_text()
        for contents, kind, cause in (("", "heap", "not a whole report"), (whole[:99], "heap", "not a whole report"),
                                      (whole.replace('"version": 1', '"version": 2'), "heap", "later clivm"),
                                      (whole, "stacks", "no report of stacks")):
            (self.folder / "saved").write_text(contents)
            self.assert_refused(self.execute(CLIVM, f"--inspect={kind}", "saved"), 1, cause)

    def test_a_report_with_members_of_any_shape_is_shown_without_a_crash(self) -> None:
        program = Running(self, PROGRAM, "waits")
        whole = self.report("stacks", program.pid) | json.loads(self.FIRST_VERSION.read_text())
        whole |= {"nodes": [[0, "a", 1], [1, "b", 2]], "tables": [{"columns": [{}], "rows": [{"values": [1]}]}]}
        chance = random.Random(1)

        def damage(value: object) -> object:
            if chance.random() < 0.05:
                return chance.choice([None, -1, 2**63 - 1, 1e300, "", [], {}, [[7]]])
            if isinstance(value, dict):
                return {key: damage(member) for key, member in value.items()}
            return [damage(item) for item in value] if isinstance(value, list) else value

        for _ in range(20):
            damaged = {key: value if key == "format" else damage(value) for key, value in whole.items()}
            (self.folder / "damaged").write_text(json.dumps(damaged | {"version": 1}))
            for words in ["heap"], ["stacks"], ["cpu"], ["heap", f"--since={self.FIRST_VERSION}"]:
                self.text(*words, "damaged")

    def test_a_failure_leaves_an_earlier_report_alone(self) -> None:
        program = Running(self, PROGRAM, "hang", DOTNET_EnableDiagnostics="0")
        (self.folder / "kept.json").write_text("kept")
        for subject, cause in (program.pid, "no diagnostic port"), ("2147483647", "no process"), ("absent", "absent"):
            self.assert_refused(self.execute(CLIVM, "--inspect=heap", "--report=kept.json", subject), 1, cause)
        self.succeed(CLIVM, "--inspect=heap", self.FIRST_VERSION, CLIVM_OPTIONS="--report=kept.json")
        self.assertEqual((self.folder / "kept.json").read_text(), "kept")

    def test_wrong_options_are_refused(self) -> None:
        for words, named in ((["--inspect=heap"], "PID"), (["--inspect=heap", "a", "b"], "--since"),
                             (["--inspect=cpu", "--since=a", "b"], "--since"), (["--seconds=1", "a"], "--inspect=cpu"),
                             (["--inspect=cpu", "--seconds=0", "a"], "--seconds")):
            self.assert_refused(self.execute(CLIVM, *words), 125, named)


class Stacks(InspectTest):
    def test_the_first_screen_names_a_deadlock(self) -> None:
        program = Running(self, PROGRAM, "deadlock")
        self.stacks_once(program, lambda report: bool(report["deadlocks"]))
        self.assertRegex(self.first_screen("stacks", program.pid),
                         r'Deadlock: 2 threads .*\n  Thread \d+ "teller 1" waits for a lock on Ledger, '
                         r'held by thread \d+ "teller 2"\n     at Troubled.*<Deadlock>.*troubled.cs:line \d+\n'
                         r'  Thread \d+ "teller 2" waits for a lock on Account, held by thread \d+ "teller 1"')

    def test_the_first_screen_names_an_async_hang(self) -> None:
        source = (CHECKOUT / f"test/{PROGRAM}.cs").read_text().splitlines()
        line = next(number for number, text in enumerate(source, 1) if text.endswith("// hangs"))
        self.assertRegex(self.first_screen("stacks", Running(self, PROGRAM, "hang").pid),
                         r"50 async calls await System.Threading.Tasks.Task`1\[System.String\]\n"
                         rf"     at Troubled::FetchPrice in .*:line {line}\n     at Troubled::HandleOrder .*\n"
                         r"     at Troubled::HandleBatch ")

    def test_each_kind_of_wait_and_its_owner(self) -> None:
        expected = {
            "locker 1": ("lock", "System.Threading.ReaderWriterLockSlim", "locker 2"),
            "locker 2": ("lock", "System.Threading.Lock", "locker 1"),
            "joiner": ("join", "", "mutex"),
            "mutex": ("mutex", "", "joiner"),
            "pulse": ("pulse", "Ledger", None),
            "semaphore": ("semaphore", "System.Threading.SemaphoreSlim", None),
            "task": ("task", "Troubled::HandleOrder", None),
            HOSTILE: ("sleep", "", None),
            "initializer": ("sleep", "", None),
            "static": ("static constructor", "Troubled+Stuck", "initializer"),
        }

        def waits(report: Report) -> dict[str, tuple[str, str, str | None]]:
            names = {thread["id"]: thread["name"] for thread in report["threads"]}
            return {thread["name"]: (wait["kind"], wait["subject"], names.get(wait.get("owner")))
                    for thread in report["threads"] if (wait := thread.get("wait")) and thread["name"] in expected}

        program = Running(self, PROGRAM, "waits")
        report = self.stacks_once(program, lambda report: waits(report) == expected)
        self.assertEqual([len(deadlock["threads"]) for deadlock in report["deadlocks"]], [2, 2])
        self.assertIn('"</script><img src=x onerror=window.injected=1>?[2J?end" sleeps',
                      self.text("stacks", program.pid))


class Cpu(InspectTest):
    def test_it_profiles_the_next_seconds_and_can_do_so_again(self) -> None:
        program = Running(self, PROGRAM, "spin")
        profile = self.report("cpu", "--seconds=1", program.pid)
        self.assertEqual(profile["tables"][0]["rows"][0]["name"], "Troubled::Grind")
        self.assertRegex(self.text("cpu", "--seconds=1", program.pid),
                         r"% +System.Threading.Thread::StartCallback\n(.*\n)+.*% +Troubled::Grind\n")
        program.finish()

    def test_a_program_that_has_a_profiler_says_so(self) -> None:
        program = Running(self, PROGRAM, "hang", options=("--profile=cpu",))
        self.assert_refused(self.execute(CLIVM, "--inspect=cpu", program.pid), 1, "profiled already")


class Crashes(InspectTest):
    def test_each_kind_leaves_the_profile_and_a_report(self) -> None:
        for how, status, reason in (("throw", signal.SIGABRT, HOSTILE), ("fail", signal.SIGABRT, "planted"),
                                    ("overflow", signal.SIGABRT, "Stack overflow"), ("fault", signal.SIGSEGV, "fault"),
                                    ("abort", signal.SIGABRT, "abort")):
            with self.subTest(how):
                done = self.execute(CLIVM, "--profile=cpu", "--report=folded", built(PROGRAM), how,
                                    TMPDIR=str(self.folder), DOTNET_DbgEnableMiniDump="1", DOTNET_DbgMiniDumpName=how)
                self.assertEqual(done.returncode, -status, done.stderr)
                self.assertIn("Troubled::Crash;Troubled::Grind ", (self.folder / "folded").read_text())
                self.assertEqual((self.folder / how).stat().st_mode & 0o777, 0o600)
                self.assertEqual(list(self.folder.glob("*-socket")), [])
                report = json.loads((self.folder / how).read_text())
                self.assertIn(reason, report["crash"]["reason"])
                self.assertLessEqual({"main", "teller 1", "teller 2"}, {thread["name"] for thread in report["threads"]})
                self.assertRegex(self.first_screen("stacks", how), r'Thread 1 "main" crashed\n(.*\n)*? +at Troubled::')
                self.assertRegex(self.first_screen("heap", how), r" 200 .* Page\n")

    def test_the_report_is_named_as_on_dotnet_and_follows_no_link(self) -> None:
        program = Running(self, "command/echo_lines", DOTNET_EnableCrashReport="1", DOTNET_DbgMiniDumpName="%e.%p")
        path = self.folder / f"clivm.{program.pid}.crashreport.json"
        path.symlink_to("another file")
        program.tell("throw")
        self.assertEqual(program.process.wait(TIMEOUT_SECONDS), -signal.SIGABRT)
        self.assertEqual(list(self.folder.iterdir()), [path])
        self.assertEqual(json.loads(path.read_text())["kind"], "crash")

    def test_a_profile_of_allocations_is_written_too(self) -> None:
        done = self.execute(CLIVM, "--profile=alloc", "--report=profile.html", built(PROGRAM), "throw")
        self.assertEqual(done.returncode, -signal.SIGABRT)
        self.assertIn("Page::.ctor", (self.folder / "profile.html").read_text())
