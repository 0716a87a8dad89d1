"""Native images: they are used when they fit, and ignored with a reason when they do not."""

import json
import os
import random
import shutil
import subprocess
from pathlib import Path
from typing import Any

import toolchain
from harness import CHECKOUT, CLIVM, CommandTest, built, output_of

PROGRAM = "programs/core/two_assemblies"


class ImageTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        shutil.copytree(built(PROGRAM).parent, self.folder / "app")
        self.app = self.folder / "app/two_assemblies.dll"
        self.cache = {"XDG_CACHE_HOME": str(self.folder / "cache")}

    def statistics(self, *options: str, **environment: str) -> Any:
        """Under a limit on the size of files, a run leaves the cache as it is."""
        done = self.succeed("prlimit", f"--fsize={1 << 40}", CLIVM, "--jit-stats=json", *options, self.app,
                            **self.cache, **environment)
        self.assertEqual(done.stdout, output_of(PROGRAM))
        return json.loads(done.stderr)

    def make_image(self) -> Path:
        self.statistics("--make-image")
        [image] = (self.folder / "cache/clivm").iterdir()
        return image

    def assert_ignored(self, image: Path, reason: str, **environment: str) -> None:
        ignored = self.statistics(**environment)["ignored_images"]
        self.assertIn({"path": str(image), "reason": reason}, ignored)

    def test_the_library_has_an_image(self) -> None:
        with_image, without = self.statistics(), self.statistics("--no-images")
        self.assertEqual(without["image_methods"], 0)
        self.assertGreater(with_image["image_methods"], 2 * with_image["baseline"]["methods"])

    def test_a_programs_image_holds_what_the_librarys_lacks(self) -> None:
        before = self.statistics()
        self.make_image()
        after = self.statistics()
        self.assertGreater(after["image_methods"], before["image_methods"])
        self.assertLess(after["baseline"]["methods"], before["baseline"]["methods"] / 2)
        self.assertEqual(after["ignored_images"], [])

    def test_its_methods_are_optimized_pitched_and_scanned(self) -> None:
        self.make_image()
        report = self.statistics("--stress=gc,tier,pitch")
        self.assertGreater(min(report["image_methods"], report["tier_ups"], report["pitches"]), 0)

    def test_it_is_for_one_choice_of_instruction_sets(self) -> None:
        reason = "it is for a processor with other features"
        self.assert_ignored(self.make_image(), reason, DOTNET_EnableHWIntrinsic="0")
        self.cache["DOTNET_EnableHWIntrinsic"] = "0"
        image = self.make_image()
        self.assertGreater(self.statistics()["image_methods"], 0)
        del self.cache["DOTNET_EnableHWIntrinsic"]
        self.assert_ignored(image, reason)

    def test_a_changed_assembly_makes_it_stale(self) -> None:
        image = self.make_image()
        source = self.folder / "library.cs"
        source.write_text((CHECKOUT / "test" / f"{PROGRAM}.lib.cs").read_text() + "\nclass AddedSince { }\n")
        toolchain.csc(source, self.folder / "app/two_assemblies.lib.dll", toolchain.references(), ["-target:library"])
        self.assert_ignored(image, "two_assemblies.lib has changed")

    def test_a_rewritten_assembly_with_the_same_mvid_makes_it_stale(self) -> None:
        image = self.make_image()
        library = self.folder / "app/two_assemblies.lib.dll"
        library.write_bytes(library.read_bytes() + bytes(512))
        self.assert_ignored(image, "two_assemblies.lib has changed")

    def patch_program(self) -> None:
        """Changes a constant in place, and keeps the MVID, the size and the time of modification."""
        source = self.folder / "patched.cs"
        source.write_text("System.Console.WriteLine(0x11223344);")
        self.app = self.folder / "app/patched.dll"
        toolchain.csc(source, self.app, toolchain.references(), [])
        self.succeed(CLIVM, "--make-image", self.app, **self.cache)
        before = self.app.stat()
        self.app.write_bytes(self.app.read_bytes().replace(b"\x20\x44\x33\x22\x11", b"\x20\x07\0\0\0"))
        os.utime(self.app, ns=(before.st_atime_ns, before.st_mtime_ns))
        self.assertEqual(self.succeed(CLIVM, self.app, **self.cache).stdout, "7\n")

    def test_a_patched_program_runs_its_new_code(self) -> None:
        self.patch_program()

    def test_a_patched_self_contained_program_runs_its_new_code(self) -> None:
        for file in toolchain.newest("shared/Microsoft.NETCore.App/10.*").iterdir():
            (self.folder / "app" / file.name).symlink_to(file)
        self.patch_program()

    def test_a_new_copy_of_the_same_bytes_keeps_it(self) -> None:
        self.make_image()
        shutil.rmtree(self.folder / "app")
        shutil.copytree(built(PROGRAM).parent, self.folder / "app")
        self.assertEqual(self.statistics()["ignored_images"], [])

    def test_its_code_runs_another_modules_initializer(self) -> None:
        program = "programs/core/module_initializer"
        for option in "--make-image", "--tier=auto":
            done = self.succeed(CLIVM, option, built(program), **self.cache)
            self.assertEqual(done.stdout, output_of(program))

    def test_a_truncated_or_foreign_file_is_ignored(self) -> None:
        image = self.make_image()
        whole = image.read_bytes()
        build_id = whole.index(b"clivmni\0") + 8
        features = build_id + 20
        for content, reason in [
            (whole[:len(whole) // 2], "it is cut short"),
            (b"", "it is not a native image"),
            (CLIVM.read_bytes(), "it is not a native image"),
            (whole[:build_id] + bytes(20) + whole[features:], "another build of clivm made it"),
            (whole[:features] + b"\xff" * 4 + whole[features + 4:], "it is for a processor with other features"),
        ]:
            with self.subTest(reason):
                image.write_bytes(content)
                self.assert_ignored(image, reason)

    def test_tables_outside_the_file_are_refused(self) -> None:
        image = self.make_image()
        whole = image.read_bytes()
        spans = whole.index(b"clivmni\0") + 32
        chance = random.Random(1)
        for field in range(22):
            at = spans + 4 * field
            image.write_bytes(whole[:at] + chance.randrange(len(whole), 1 << 32).to_bytes(4, "little") + whole[at + 4:])
            self.assert_ignored(image, "it is damaged")

    def test_damage_anywhere_leaves_the_program_right(self) -> None:
        image = self.make_image()
        whole = image.read_bytes()
        chance = random.Random(1)
        reasons = []
        for _ in range(100):
            damaged = bytearray(whole)
            damaged[chance.randrange(len(whole))] ^= 1 << chance.randrange(8)
            image.write_bytes(damaged)
            reasons += [ignored["reason"] for ignored in self.statistics()["ignored_images"]]
        self.assertGreater(reasons.count("it is damaged"), 80)

    def test_concurrent_makers_leave_one_whole_image(self) -> None:
        setting = f"XDG_CACHE_HOME={self.cache['XDG_CACHE_HOME']}"
        command: list[str | Path] = ["env", setting, CLIVM, "--make-image", self.app]
        makers = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(4)]
        self.assertEqual([maker.wait() for maker in makers], [0] * 4)
        self.assertEqual(len(list((self.folder / "cache/clivm").iterdir())), 1)
        self.assertEqual(self.statistics()["ignored_images"], [])

    def test_a_cache_that_cannot_be_written_is_reported(self) -> None:
        (self.folder / "cache").write_text("a file")
        done = self.execute(CLIVM, "--make-image", self.app, **self.cache)
        self.assertEqual((done.returncode, done.stdout), (125, output_of(PROGRAM)))
        self.assertRegex(done.stderr, r"\Aclivm: .*cache/clivm/.*the native image was not written\n\Z")

    def test_making_needs_an_ordinary_run(self) -> None:
        self.assert_refused(self.execute(CLIVM, "--make-image", "--tier=optimized", self.app), 125, "--make-image")
