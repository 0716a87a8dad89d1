"""The cache that fills itself: it saves work, and whatever happens to it or to a program, it changes no result."""

import fcntl
import functools
import json
import os
import random
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

import toolchain
from harness import CHECKOUT, CLIVM, TIMEOUT_SECONDS, CommandTest, built

NOBODY = 65534
DAY_SECONDS = 24 * 3600
WORK = ("library", "many", "hot:5000")
as_root = unittest.skipUnless(os.geteuid() == 0, "only root can give a file away")


def mvid_place(assembly: bytes) -> slice:
    """The first entry of the heap of GUIDs."""
    root = assembly.index(b"BSJB")
    name = assembly.index(b"#GUID\0", root)
    start = root + int.from_bytes(assembly[name - 8:name - 4], "little")
    return slice(start, start + 16)


@functools.cache
def library_build(*symbols: str) -> bytes:
    """Builds differ in their code and types, but not in their MVID or size."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "cached.lib.dll")
        toolchain.csc(CHECKOUT / "test/command/cached.lib.cs", output, toolchain.references(),
                      ["-target:library", *(f"-define:{symbol}" for symbol in symbols)])
        assembly = bytearray(output.read_bytes().ljust(16384, b"\0"))
    assembly[mvid_place(bytes(assembly))] = bytes(range(16))
    return bytes(assembly)


class CacheTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.app = self.install("app")
        self.library = self.app.with_name("cached.lib.dll")
        self.home = self.folder / "cache"
        self.cache = self.home / "clivm"
        # Each run must call the same methods. With ICU, which ones it calls depends on the stack's random address.
        self.environment = {"XDG_CACHE_HOME": str(self.home), "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}
        self.addCleanup(self.fill)

    def install(self, name: str, *symbols: str) -> Path:
        shutil.copytree(built("command/cached").parent, self.folder / name)
        (self.folder / name / "cached.lib.dll").write_bytes(library_build(*symbols))
        return self.folder / name / "cached.dll"

    def fill(self, *options: str) -> None:
        self.succeed(CLIVM, "--fill-cache", *options, **self.environment)

    def run_app(self, *words: str, app: Path | None = None) -> tuple[str, Any]:
        """The output and the statistics. Words that begin with dashes are options."""
        options = [word for word in words if word.startswith("--")]
        done = self.succeed(CLIVM, "--jit-stats=json", *options, app or self.app, *words[len(options):],
                            **self.environment)
        return done.stdout, json.loads(done.stderr)

    def check(self, *words: str, app: Path | None = None) -> Any:
        """The statistics of a run, whose output must be that of one without images."""
        output, report = self.run_app(*words, app=app)
        self.assertEqual(output, self.run_app("--no-images", *words, app=app)[0])
        return report

    def prime(self, *words: str, app: Path | None = None) -> None:
        for _ in range(2):
            self.run_app(*words, app=app)
            self.fill()

    def start(self, *words: str) -> subprocess.Popen[str]:
        child = subprocess.Popen([CLIVM, self.app, *words], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                                 env=os.environ | toolchain.ENVIRONMENT | self.environment)
        self.enterContext(child)
        self.addCleanup(child.kill)
        return child

    def files(self, pattern: str = "*") -> list[Path]:
        return sorted(file for file in self.cache.rglob(pattern) if file.is_file())

    def wait_for(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + TIMEOUT_SECONDS / 5
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)

    def assert_unused(self, report: Any) -> None:
        self.assertGreater(report["baseline"]["methods"], 20)
        self.assertEqual(report["snapshot_methods"], 0)


class FillingTest(CacheTest):
    def test_a_second_run_compiles_nothing_and_a_third_has_a_snapshot(self) -> None:
        self.assert_unused(self.check(*WORK, "native"))
        self.wait_for(lambda: self.files("*.record"))
        second = self.check(*WORK, "native")
        self.assertEqual((second["baseline"]["methods"], second["snapshot_methods"]), (0, 0))
        self.wait_for(lambda: self.files("*.snapshot"))
        self.fill()
        third = self.check(*WORK, "native")
        self.assertEqual((third["baseline"]["methods"], third["ignored_images"]), (0, []))
        self.assertEqual(third["snapshot_methods"], third["image_methods"])
        self.assertGreater(third["snapshot_optimized_methods"], 0)

    def test_a_run_with_nothing_new_writes_nothing(self) -> None:
        self.prime("library")
        before = [(file, file.stat().st_ctime_ns) for file in self.files()]
        self.check("library")
        self.fill()
        self.assertEqual([(file, file.stat().st_ctime_ns) for file in self.files()], before)

    def test_later_runs_add_to_it(self) -> None:
        self.prime("library")
        self.assertGreater(self.check("many")["baseline"]["methods"], 20)
        self.fill()
        report = self.check("many", "library")
        self.assertEqual((report["baseline"]["methods"], report["snapshot_methods"]), (0, report["image_methods"]))

    def test_a_service_that_is_killed_gets_a_snapshot(self) -> None:
        service = self.start(*WORK, "read", "children")
        self.wait_for(lambda: self.files("*.snapshot"))
        service.kill()
        self.fill()
        self.assertGreater(self.check(*WORK)["snapshot_methods"], 0)

    def test_the_filler_is_no_child_and_holds_no_stream(self) -> None:
        service = self.start("many", "read", "children")
        self.wait_for(lambda: self.files("*.record"))
        self.assertEqual(service.communicate("line\n")[0], "9\nline\n-1\n")

    def test_a_run_does_not_wait_for_the_filler(self) -> None:
        self.prime("library")
        with self.files("lock")[0].open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self.check("many")
            self.assertEqual(len(self.files("*.journal")), 1)

    def test_programs_share_what_they_have_in_common(self) -> None:
        self.prime(*WORK)
        images = self.files("*.image")
        other = self.install("other")
        self.assertEqual(self.check(*WORK, app=other)["baseline"]["methods"], 0)
        self.fill()
        self.assertEqual(self.files("*.image"), images)

    def test_a_class_library_without_an_image_gets_one(self) -> None:
        library = f"--class-library={toolchain.newest('shared/Microsoft.NETCore.App/10.*')}"
        self.assertEqual(self.run_app(library, "library")[1]["image_methods"], 0)
        self.fill()
        self.assertEqual(self.check(library, "library")["baseline"]["methods"], 0)

    def test_other_load_contexts_are_served_and_still_unload(self) -> None:
        self.install("wider", "WIDER")
        words = "context:app", "context:wider", "collectible:wider", "collectible:app", "library"
        self.prime(*words)
        self.assertLess(self.check(*words)["baseline"]["methods"], 10)  # a few have literals, which must unload

    def test_processes_under_with_fill_it_too(self) -> None:
        command = CLIVM, "--jit-stats=json", "--with", toolchain.dotnet(), self.app, *WORK
        self.assert_unused(json.loads(self.succeed(*command, **self.environment).stderr))
        self.wait_for(lambda: self.files("*.record"))
        self.assertEqual(json.loads(self.succeed(*command, **self.environment).stderr)["baseline"]["methods"], 0)

    def test_another_build_has_a_folder_of_its_own(self) -> None:
        self.prime(*WORK)
        executable = CLIVM.read_bytes()
        build_id = executable.index(b"\x14\0\0\0\x03\0\0\0GNU\0") + 12
        other = self.folder / "other-clivm"
        other.write_bytes(executable[:build_id] + bytes(20) + executable[build_id + 20:])
        other.chmod(0o755)
        done = self.succeed(other, "--jit-stats=json", self.app, *WORK, **self.environment)
        self.succeed(other, "--fill-cache", **self.environment)
        self.assert_unused(json.loads(done.stderr))
        self.assertEqual(len(list(self.cache.iterdir())), 2)
        self.assertGreater(self.check(*WORK)["snapshot_methods"], 0)

    def test_a_long_run_optimizes_for_itself_in_the_end(self) -> None:
        def has_both_kinds_of_code() -> bool:
            service = subprocess.Popen([CLIVM, "--jit-stats=json", self.app, "hot:5000", "read", "hot:100000000"],
                                       text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                                       env=os.environ | self.environment)
            time.sleep(1.5)  # On a busy machine, that may not be long enough.
            output, errors = service.communicate("\n", TIMEOUT_SECONDS)
            self.assertEqual(output, "10000\n\n200000000\n")
            report = json.loads(errors)
            return bool(report["snapshot_optimized_methods"] and report["optimized"]["methods"])

        self.prime("hot:5000", "read")
        self.wait_for(has_both_kinds_of_code)


class SameResultTest(CacheTest):
    def overwrite(self, file: Path, content: bytes) -> None:
        before = file.stat()
        with file.open("r+b") as opened:
            opened.write(content)
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))

    def test_any_sequence_of_edits_that_keep_mvid_size_and_time(self) -> None:
        builds = [library_build(), library_build("WIDER"), library_build("MARKED"), library_build("OVERRIDDEN"),
                  library_build().replace(b"\x20\x44\x33\x22\x11", b"\x20\x07\0\0\0")]
        expected = []
        for build in builds:
            self.overwrite(self.library, build)
            expected.append(self.run_app("--no-images", *WORK)[0])
        self.assertEqual(len(set(expected)), len(builds))
        chance = random.Random(1)
        snapshot_runs = 0
        for _ in range(12):
            number = chance.randrange(len(builds))
            self.overwrite(self.library, builds[number])
            for _ in range(chance.randrange(1, 4)):
                output, report = self.run_app(*WORK)
                self.assertEqual(output, expected[number])
                snapshot_runs += report["snapshot_methods"] > 0
                if chance.random() < 0.8:
                    self.fill()
        self.assertGreater(snapshot_runs, 2)

    def test_an_edit_of_the_program(self) -> None:
        self.prime(*WORK)
        program = self.app.read_bytes()
        self.overwrite(self.app, program.replace("yip".encode("utf-16-le"), "yap".encode("utf-16-le")).replace(
            b"\x1f\x09\x28", b"\x1f\x08\x28"))
        self.assertRegex(self.run_app(*WORK)[0], "yap.*\n8\n")

    def test_an_edit_of_the_class_library(self) -> None:
        [original] = (CLIVM.parent / "library/shared/Microsoft.NETCore.App").glob("10.*")
        copy = Path(shutil.copytree(original, self.folder / "library"))
        option = f"--class-library={copy}"
        self.assertEqual(self.run_app(option, "many")[1]["ignored_images"], [])
        self.prime(option, "many")
        time.sleep(0.02)
        self.overwrite(copy / "System.Linq.dll", b"MZ\x91")
        reasons = {image["reason"] for image in self.check(option, "many")["ignored_images"]}
        self.assertEqual(reasons, {"System.Linq has changed"})

    def list_library(self, folder: str) -> Path:
        """Writes a deps.json, of the same size and time of modification whatever `folder` is."""
        assets = {"cached.dll": {}, "cached.lib.dll": {"localPath": f"{folder}/cached.lib.dll"},
                  **{f"unused{number}.dll": {} for number in range(10)}}
        listing = self.app.with_suffix(".deps.json")
        listing.write_text(json.dumps({"runtimeTarget": "t", "targets": {"t": {"app/1": {"runtime": assets}}}}))
        os.utime(listing, (0, 0))
        self.wait_for(lambda: time.time() > listing.stat().st_ctime + 0.1)  # Until then, it is not kept.
        return listing

    def test_an_assembly_that_the_host_now_finds_elsewhere(self) -> None:
        self.install("app/one")
        self.install("app/two", "WIDER")
        self.list_library("one")
        self.prime("library")
        before = self.run_app("library")[0]
        self.list_library("two")
        self.assertEqual(self.check("library")["snapshot_methods"], 0)
        self.assertNotEqual(self.run_app("library")[0], before)

    def test_deps_json_is_parsed_again_only_if_what_was_kept_of_it_is_unfit(self) -> None:
        def is_parsed() -> bool:
            done = self.succeed("strace", "-e", "trace=openat", CLIVM, self.app, "library", **self.environment)
            self.assertEqual(done.stdout, expected)
            return str(listing) in done.stderr

        self.install("app/one", "WIDER")
        listing = self.list_library("one")
        expected = self.run_app("--no-images", "library")[0]
        self.prime("library")
        self.assertFalse(is_parsed())
        [kept] = self.files("*.deps")
        kept.write_bytes(kept.read_bytes().replace(b"/one/", b"/two/"))
        self.assertEqual([is_parsed(), is_parsed()], [True, False])
        kept.chmod(0o666)
        self.assertEqual([is_parsed(), is_parsed()], [True, False])

    def test_an_assembly_that_is_gone(self) -> None:
        self.prime("library", "many")
        self.library.unlink()
        self.check("many")
        self.assertIn("FileNotFoundException", self.execute(CLIVM, self.app, "library", **self.environment).stderr)

    def test_an_assembly_that_is_replaced_while_the_program_runs(self) -> None:
        expected = self.run_app("library", "hot:5000", app=self.install("wider", "WIDER", "OVERRIDDEN"))[0]
        for verb in "copy", "move":
            with self.subTest(verb):
                self.library.write_bytes(library_build())
                self.prime(*WORK)
                (self.folder / "new.dll").write_bytes(library_build("WIDER", "OVERRIDDEN"))
                output, report = self.run_app(f"{verb}:new.dll:{self.library}", "library", "hot:5000")
                self.assertGreater(report["snapshot_methods"], 0)
                self.assertEqual(output.split("\n", 1)[1], expected)
                self.fill()

    def test_assemblies_count_as_loaded_only_once_they_are_needed(self) -> None:
        words = "loaded", "library", "loaded", "many", "loaded"
        self.prime(*words)
        self.assertGreater(self.check(*words)["snapshot_methods"], 0)
        self.assertNotIn("cached.lib", self.run_app("many", "loaded")[0])
        self.assertIn("loading cached.lib\n", self.run_app("listen", "library")[0])

    def test_a_program_that_listens_for_loads_hears_the_same(self) -> None:
        self.prime("listen", "library", "many")
        self.check("listen", "library", "many")

    def test_literals_are_not_interned_early(self) -> None:
        self.prime("interned", "literal", "interned")
        self.assertGreater(self.check("interned", "literal", "interned")["snapshot_methods"], 0)

    def test_nothing_of_a_runs_data_is_kept(self) -> None:
        text, number = "open-sesame-7f3a", 0x5EC2E75EC2E75EC2
        self.environment |= {"SECRET": text, "SECRET_NUMBER": str(number)}
        self.prime("secret", f"many:{text}")
        self.assertTrue(self.files("*.snapshot"))
        for file in self.files():
            for secret in text.encode(), text.encode("utf-16-le"), number.to_bytes(8, "little"):
                self.assertNotIn(secret, file.read_bytes(), file)
        self.environment |= {"SECRET": "other", "SECRET_NUMBER": "1"}
        self.assertGreater(self.check("secret")["snapshot_optimized_methods"], 0)

    def test_its_code_is_scanned_and_pitched(self) -> None:
        self.prime(*WORK)
        self.assertGreater(self.check("--stress=gc", "--code-limit=1k", *WORK, "loaded")["snapshot_methods"], 0)
        self.assertGreater(self.check("--stress=gc,tier,pitch", *WORK)["tier_ups"], 0)


class FolderTest(CacheTest):
    def test_it_is_private_whatever_the_umask(self) -> None:
        self.addCleanup(os.umask, os.umask(0))
        self.prime(*WORK)
        self.assertEqual({path.stat().st_mode & 0o77 for path in [self.cache, *self.cache.rglob("*")]}, {0})

    def test_what_others_may_write_to_is_not_used(self) -> None:
        self.prime(*WORK)
        choices: list[list[Path]] = [[self.cache], list(self.cache.iterdir()), []]
        for folders in choices:
            for bit in 0o20, 0o2:
                paths = folders or self.files()
                for path in paths:
                    path.chmod(path.stat().st_mode | bit)
                self.assert_unused(self.run_app(*WORK)[1])
                self.fill()
                for path in folders:
                    path.chmod(path.stat().st_mode & ~bit)

    @as_root
    def test_another_users_files_are_not_used(self) -> None:
        self.prime(*WORK)
        for file in self.files():
            os.chown(file, NOBODY, NOBODY)
        self.assert_unused(self.check(*WORK))

    @as_root
    def test_root_neither_uses_nor_changes_another_users_cache(self) -> None:
        self.prime(*WORK)
        for path in self.home, *self.home.rglob("*"):
            os.chown(path, NOBODY, NOBODY)
        before = self.files()
        self.assert_unused(self.check(*WORK))
        self.assert_refused(self.execute(CLIVM, "--clear-cache", **self.environment), 125, "another user")
        self.assertEqual(self.files(), before)
        shutil.rmtree(self.cache)
        self.check(*WORK)
        self.assertEqual(list(self.home.iterdir()), [])

    def test_no_images_neither_reads_nor_writes(self) -> None:
        self.run_app("--no-images", *WORK)
        self.assertFalse(self.home.exists())
        self.prime(*WORK)
        self.assertEqual(self.run_app("--no-images", *WORK)[1]["image_methods"], 0)

    def test_clearing_empties_it(self) -> None:
        self.succeed(CLIVM, "--clear-cache", **self.environment)
        self.prime(*WORK)
        (self.cache / "packed-0123456789abcdef").mkdir()
        (self.cache / "packed-0123456789abcdef/link").symlink_to(self.app.parent)
        done = self.succeed(CLIVM, "--clear-cache", **self.environment)
        self.assertEqual((done.stdout, done.stderr, list(self.home.iterdir())), ("", "", []))
        self.assert_unused(self.check(*WORK))

    def test_the_least_recently_used_go_when_it_is_full_and_old_ones_anyway(self) -> None:
        self.prime(*WORK)
        for name, days in ("packed-1", 40), ("packed-2", 9), ("packed-3", 8), ("code-0123456789abcdef", 40):
            (self.cache / name).mkdir()
            (self.cache / name / "file").write_bytes(random.randbytes(8 << 20))
            os.utime(self.cache / name / "file", (time.time() - days * DAY_SECONDS,) * 2)
        self.fill()
        self.assertEqual([file.parent.name for file in self.files("file")], ["packed-2", "packed-3"])
        self.assertFalse((self.cache / "code-0123456789abcdef").exists())
        self.check("--cache-limit=14m", "loaded")
        self.wait_for(lambda: len(self.files("file")) == 1)
        self.assertEqual(self.files("file")[0].parent.name, "packed-3")
        self.fill("--cache-limit=64k")
        self.assertLessEqual(sum(file.stat().st_size for file in self.files()), 64 << 10)
        self.check(*WORK)

    def test_a_running_packed_program_keeps_its_files(self) -> None:
        self.succeed(CLIVM, "--pack=packed", "--pack-extract", self.app)
        with subprocess.Popen([self.folder / "packed", "many", "read", "hot:1"], stdin=subprocess.PIPE, text=True,
                              stdout=subprocess.PIPE, env=os.environ | self.environment) as program:
            assert program.stdout
            self.assertEqual(program.stdout.readline(), "9\n")
            self.succeed(CLIVM, "--clear-cache", **self.environment)
            self.assertEqual(program.communicate("\n")[0], "\n2\n")
        self.succeed(CLIVM, "--clear-cache", **self.environment)
        self.assertFalse(self.cache.exists())

    def assert_silent(self, *before: str | Path, **environment: str) -> None:
        for _ in range(2):
            done = self.succeed(*before, CLIVM, self.app, "many", **environment)
            self.assertEqual((done.stdout, done.stderr), ("9\n", ""))

    def test_a_folder_that_is_missing_costs_only_speed(self) -> None:
        self.assert_silent(XDG_CACHE_HOME="", HOME="")
        self.assert_silent(XDG_CACHE_HOME=str(self.app))
        self.assert_silent(XDG_CACHE_HOME="", HOME=str(self.folder / "nonexistent"))
        self.assertFalse((self.folder / "nonexistent").exists())
        self.assert_silent("prlimit", "--fsize=2000000", **self.environment)

    def test_a_folder_that_is_read_only_or_full_costs_only_speed(self) -> None:
        if self.execute("unshare", "--map-root-user", "-m", "mount", "-t", "tmpfs", "none", self.folder).returncode:
            self.skipTest("no file system can be mounted here")
        self.home.mkdir()
        for mount_options in "ro", "size=4k", "size=100k", "size=400k", "nr_inodes=4", "noexec":
            with self.subTest(mount_options):
                script = f'''mount -t tmpfs -o {mount_options} none "$XDG_CACHE_HOME" &&
                    for run in 1 2 3; do "$@" && "$1" --fill-cache || exit; done'''
                done = self.succeed("unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", CLIVM, self.app,
                                    "many", **self.environment)
                self.assertEqual((done.stdout, done.stderr), ("9\n" * 3, ""))

    def test_damage_anywhere_leaves_the_program_right(self) -> None:
        expected = self.run_app("--no-images", *WORK)[0]
        chance = random.Random(1)
        for _ in range(6):
            self.prime(*WORK)
            for file in self.files():
                content = bytearray(file.read_bytes())
                if content and chance.random() < 0.7:
                    for _ in range(chance.choice([1, 50])):
                        content[chance.randrange(len(content))] ^= 1 << chance.randrange(8)
                    before = file.stat()
                    file.write_bytes(content[:chance.choice([len(content), len(content), len(content) // 2])])
                    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
            self.assertEqual(self.run_app(*WORK)[0], expected)
            self.fill()
        self.prime(*WORK)
        self.assertGreater(self.check(*WORK)["snapshot_methods"], 0)

    def assert_sound(self) -> None:
        self.fill()
        ignored = self.check(*WORK)["ignored_images"]
        self.assertEqual([image for image in ignored if ".snapshot" not in image["path"]], [])
        self.prime(*WORK)
        report = self.check(*WORK)
        self.assertEqual((report["baseline"]["methods"], report["ignored_images"]), (0, []))
        self.assertGreater(report["snapshot_methods"], 0)

    def test_fifty_copies_at_once(self) -> None:
        expected = self.run_app("--no-images", *WORK)[0]
        for copy in [self.start(*WORK) for _ in range(50)]:
            self.assertEqual((copy.communicate()[0], copy.returncode), (expected, 0))
        self.assert_sound()

    def test_runs_and_fillers_that_are_killed_at_random_moments(self) -> None:
        self.prime("library")
        chance = random.Random(1)
        for _ in range(20):
            for file in self.files("*.image") + self.files("*.snapshot"):
                if chance.random() < 0.5:
                    file.unlink()
            # While the lock is held, the runs leave their journals to a filler that this test can kill.
            with self.files("lock")[0].open() as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                self.run_app(*WORK)
                run = self.start(*WORK)
                time.sleep(chance.random() * 0.02)
                run.kill()
                run.wait()
            with subprocess.Popen([CLIVM, "--fill-cache"], env=os.environ | self.environment,
                                  start_new_session=True) as filler:
                time.sleep(chance.random() * 0.05)
                os.killpg(filler.pid, signal.SIGKILL)
        self.assert_sound()


class LauncherTest(CacheTest):
    def test_a_prepared_program_runs_from_its_snapshot_until_it_changes(self) -> None:
        self.prime(*WORK)
        launcher = self.enterContext(subprocess.Popen([CLIVM, f"--serve={self.folder}/socket"]))
        self.addCleanup(launcher.terminate)
        self.wait_for((self.folder / "socket").exists)

        def prepared() -> list[str]:
            children = self.execute("pgrep", "--parent", str(launcher.pid)).stdout.split()
            maps = (self.execute("cat", f"/proc/{child}/maps").stdout for child in children)
            return [child for child, text in zip(children, maps) if ".snapshot" in text]

        for _ in range(2):
            self.assertGreater(self.check("--connect=socket", *WORK)["snapshot_methods"], 0)
            self.wait_for(prepared)
        self.library.write_bytes(library_build("WIDER"))
        self.assertEqual(self.check("--connect=socket", *WORK)["snapshot_methods"], 0)
        launcher.terminate()
        self.assertEqual((launcher.wait(TIMEOUT_SECONDS), list(self.folder.glob("socket*"))), (0, []))


class GivenImageTest(CacheTest):
    def test_an_image_in_a_file_serves_under_another_path(self) -> None:
        self.environment = {}
        self.run_app("--make-image", "--image=app/app.image", *WORK)
        moved = Path(shutil.copytree(self.app.parent, self.folder / "moved")) / self.app.name
        shutil.rmtree(self.app.parent)
        report = self.check("--image=moved/app.image", *WORK, app=moved)
        self.assertEqual((report["baseline"]["methods"], report["ignored_images"]), (0, []))
        moved.with_name("cached.lib.dll").write_bytes(library_build("WIDER"))
        self.assertEqual(self.check("--image=moved/app.image", *WORK, app=moved)["ignored_images"],
                         [{"path": "moved/app.image", "reason": "cached.lib has changed"}])

    def test_one_that_is_missing_or_open_to_all_is_ignored(self) -> None:
        self.environment = {}
        self.assertEqual(len(self.check("--image=app.image", *WORK)["ignored_images"]), 1)
        self.run_app("--make-image", "--image=app.image", *WORK)
        (self.folder / "app.image").chmod(0o666)
        self.assert_unused(self.check("--image=app.image", *WORK))

    def compiled_when_packed(self, *options: str) -> int:
        self.succeed(CLIVM, "--pack=packed", *options, self.app, **self.environment)
        done = self.succeed("./packed", *WORK, CLIVM_OPTIONS="--jit-stats=json",
                            XDG_CACHE_HOME=str(self.folder / "empty"))
        self.assertEqual(done.stdout, self.run_app("--no-images", *WORK)[0])
        return int(json.loads(done.stderr)["baseline"]["methods"])

    def test_packing_takes_the_programs_image(self) -> None:
        self.run_app("--make-image", "--image=app.image", *WORK)
        self.assertLess(self.compiled_when_packed("--image=app.image", "--pack-extract"), 3)

    def test_packing_takes_what_the_cache_has(self) -> None:
        self.prime(*WORK)
        self.assertLess(self.compiled_when_packed(), 3)

    @unittest.skipUnless("avx2" in Path("/proc/cpuinfo").read_text(), "it hides features of x86-64")
    def test_an_image_serves_on_processors_with_other_features(self) -> None:
        lesser = {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-AVX,-FMA,-BMI1,-BMI2,-LZCNT"}
        nearly = {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-BMI2"}
        full: dict[str, str] = {}
        for maker, user in (full, nearly), (full, lesser), (lesser, full):
            self.environment = dict(maker)
            self.run_app("--make-image", "--image=app.image", *WORK)
            self.environment = dict(user)
            report = self.check("--image=app.image", *WORK)
            self.assertEqual(report["ignored_images"], [])
            self.assertGreater(report["image_methods"], report["baseline"]["methods"] if user is nearly else 100)
