"""The command line's promises: exit statuses, options and reports."""

from __future__ import annotations

import json
import re
from typing import Any

import toolchain
from harness import CHECKOUT, CLIVM, CommandTest, built, output_of

HELLO = "bench/startup/hello"


class BadInputTest(CommandTest):
    def refuse_app(self, contents: bytes) -> None:
        (self.folder / "app.dll").write_bytes(contents)
        self.assert_refused(self.execute(CLIVM, "app.dll"), 126, "app.dll")

    def test_missing_file(self) -> None:
        self.assert_refused(self.execute(CLIVM, "absent.dll"), 127, "absent.dll")

    def test_folder(self) -> None:
        (self.folder / "app.dll").mkdir()
        self.assert_refused(self.execute(CLIVM, "app.dll"), 126, "app.dll")

    def test_files_that_are_not_assemblies(self) -> None:
        for contents in (b"", b"some text\n" * 100, CLIVM.read_bytes()[:4096]):
            with self.subTest(start=contents[:4]):
                self.refuse_app(contents)

    def test_truncated_assembly(self) -> None:
        whole = built(HELLO).read_bytes()
        for length in range(1, whole.index(b"BSJB") + 200, 37):
            with self.subTest(length=length):
                self.refuse_app(whole[:length])

    def test_library_without_an_entry_point(self) -> None:
        self.refuse_app(toolchain.newest("shared/Microsoft.NETCore.App/10.*/System.Linq.dll").read_bytes())

    def test_missing_class_library(self) -> None:
        self.assert_refused(self.execute(CLIVM, "--class-library=nowhere", built(HELLO)), 125, "nowhere")

    def test_wrong_options(self) -> None:
        for option in ("--no-such-option", "--tier=fastest", "--heap-limit=lots", "--stress=nothing", "--dump=all"):
            with self.subTest(option=option):
                self.assert_refused(self.execute(CLIVM, option, built(HELLO)), 125, option.partition("=")[0])

    def test_a_closed_standard_output_does_not_become_the_code_cache(self) -> None:
        done = self.execute("sh", "-c", 'exec "$@" >&-', "sh", CLIVM, built("command/closed_streams"))
        self.assertEqual(done.returncode, 9, done.stderr)


class OptionTest(CommandTest):
    def report(self, *options: str, program: str = HELLO, **environment: str) -> Any:
        done = self.succeed(CLIVM, *options, built(program), **environment)
        self.assertEqual(done.stdout, output_of(program))
        return json.loads(done.stderr)

    def test_version_names_the_class_library(self) -> None:
        self.assertIn("10.", self.succeed(CLIVM, "--version").stdout)

    def test_the_manual_has_every_option(self) -> None:
        manual = (CHECKOUT / "man/clivm.1").read_text()
        offered = set(re.findall(r"--([a-z][a-z-]+)", self.succeed(CLIVM, "--help").stdout))
        self.assertEqual(offered, set(re.findall(r"^\.It Fl (?:\w , Fl )?-([a-z-]+)", manual, re.MULTILINE)))

    def test_the_docs_name_only_real_options(self) -> None:
        offered = set(re.findall(r"--[a-z-]+", self.succeed(CLIVM, "--help").stdout))
        for page in [CHECKOUT / "README.md", *CHECKOUT.glob("docs/**/*.md")]:
            for options in re.findall(r"(?<!--runtime build/)\bclivm((?: --[^\s`']+)+)", page.read_text()):
                self.assertLessEqual(set(re.findall(r" (--[a-z-]+)", options)), offered, page.name)

    def test_bash_completion(self) -> None:
        for name in ("app.dll", "app.txt"):
            (self.folder / name).touch()
        script = 'source "$0"; COMP_LINE=$2 COMP_POINT=${#2}; _clivm "$1"; echo "${COMPREPLY[*]}"'
        for line, expected in (("--ti", "--tier="), ("--jit", "--jit-stats"), ("--tier=b", "baseline"),
                               ("--gc-stats=", "text json"), ("--dump=il,a", "il,asm"), ("--report=", ""),
                               ("--tier=auto a", "app.dll"), ("app.dll --ti", "")):
            done = self.succeed("bash", "-c", script, CHECKOUT / "scripts/clivm.bash", CLIVM, f"clivm {line}")
            self.assertEqual(done.stdout, expected + "\n", line)

    def test_options_end_at_the_program(self) -> None:
        source = self.folder / "echo.cs"
        source.write_text('System.Console.Write(string.Join("|", args));')
        done = self.succeed(CLIVM, toolchain.Program(source).build(), "--jit-stats", "", "é --", "--no-such-option")
        self.assertEqual((done.stdout, done.stderr), ("--jit-stats||é --|--no-such-option", ""))

    def test_jit_stats_count_by_tier(self) -> None:
        stats = self.report("--jit-stats=json", "--tier=baseline")
        for key in ("methods", "il_bytes", "code_bytes", "seconds"):
            self.assertGreater(stats["baseline"][key], 0)
            self.assertEqual(stats["optimized"][key], 0)

    def test_the_command_line_overrides_the_environment(self) -> None:
        stats = self.report("--tier=optimized", CLIVM_OPTIONS="--jit-stats=json --tier=baseline")
        self.assertGreater(stats["optimized"]["methods"], 0)

    def test_gc_stress_collects_often(self) -> None:
        stats = self.report("--gc-stats=json", "--stress=gc")
        self.assertGreaterEqual(stats["young"] + stats["full"] + stats["background"], 200)
        self.assertGreater(stats["moved_bytes"], 0)

    def test_report_goes_to_a_file(self) -> None:
        done = self.succeed(CLIVM, "--jit-stats=json", "--report=report.json", built(HELLO))
        self.assertEqual(done.stderr, "")
        self.assertIn("baseline", json.loads((self.folder / "report.json").read_text()))

    def test_dump_shows_only_matching_methods(self) -> None:
        done = self.succeed(CLIVM, "--dump=il", "--method=*Main*", built(HELLO))
        self.assertEqual(done.stdout, output_of(HELLO))
        self.assertIn("ldstr", done.stderr)
        self.assertNotIn("AppContext", done.stderr)
