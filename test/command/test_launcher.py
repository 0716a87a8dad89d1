"""--serve and --connect."""

from __future__ import annotations

import os
import signal
import socket
import stat
import struct
import subprocess
import time
from pathlib import Path

from harness import CLIVM, TIMEOUT_SECONDS, CommandTest, Completed, built

REPLY_STARTED = -1


def parent_of(pid: int) -> int:
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


class Launcher(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.probe = built("command/probe")
        self.socket = self.folder / "socket"
        self.launcher = self.serve()

    def spawn(self, *command: str | Path, umask: int = -1) -> subprocess.Popen[str]:
        process = self.enterContext(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                                     stderr=subprocess.PIPE, text=True, cwd=self.folder, umask=umask))
        self.addCleanup(process.kill)
        return process

    def serve(self) -> subprocess.Popen[str]:
        launcher = self.spawn("env", "-C", "/", "LAUNCHERS_OWN=1", CLIVM, f"--serve={self.socket}")
        while launcher.poll() is None:
            with socket.socket(socket.AF_UNIX) as attempt:
                if attempt.connect_ex(str(self.socket)) == 0:
                    return launcher
            time.sleep(0.01)
        self.fail(launcher.communicate())

    def ask(self, *questions: str, **environment: str) -> Completed:
        return self.execute(CLIVM, f"--connect={self.socket}", self.probe, *questions, **environment)

    def start_waiting(self, *options: str) -> tuple[subprocess.Popen[str], int]:
        """A client whose program waits for a line, and that program's process."""
        client = self.spawn(CLIVM, f"--connect={self.socket}", *options, self.probe, "process", "read", "create:file",
                            umask=0o027)
        assert client.stdout
        program = int(client.stdout.readline())
        self.assertEqual(parent_of(program), self.launcher.pid)
        return client, program

    def assert_serves(self) -> None:
        done = self.ask("exit:7")
        self.assertEqual((done.returncode, done.stdout, done.stderr), (7, "7\n", ""))

    def test_the_program_gets_the_clients_state(self) -> None:
        self.assertEqual(self.ask("folder", "variable:A", "variable:LAUNCHERS_OWN", A="b c=é").stdout.splitlines(),
                         [str(self.folder), "b c=é", "unset"])
        client, _ = self.start_waiting()
        self.assertEqual(client.communicate("line\n", TIMEOUT_SECONDS), ("line\nGroupRead, UserWrite, UserRead\n", ""))

    def test_programs_share_no_seeds(self) -> None:
        for first, second in zip(self.ask("seeds").stdout.split(), self.ask("seeds").stdout.split(), strict=True):
            self.assertNotEqual(first, second)

    def test_options_that_change_code_get_a_fresh_process(self) -> None:
        client, program = self.start_waiting("--tier=baseline")
        self.assertIn("--tier=baseline", Path(f"/proc/{program}/cmdline").read_text())
        client.communicate("\n", TIMEOUT_SECONDS)
        self.assertEqual(client.returncode, 0)

    def test_hidden_instruction_sets_get_a_fresh_process(self) -> None:
        command = CLIVM, f"--connect={self.socket}", built("command/instruction_sets")
        self.assertEqual(self.succeed(*command, DOTNET_EnableHWIntrinsic="0").stdout.split()[:2], ["16", "checksum"])

    def test_a_crash_is_passed_on(self) -> None:
        done = self.ask("throw")
        self.assertEqual(done.returncode, -signal.SIGABRT)
        self.assertIn("InvalidOperationException", done.stderr)
        self.assert_refused(self.execute(CLIVM, f"--connect={self.socket}", "absent.dll"), 127, "absent.dll")
        self.assert_serves()

    def test_a_signal_is_forwarded(self) -> None:
        client, program = self.start_waiting()
        client.send_signal(signal.SIGUSR1)
        self.assertEqual(client.wait(TIMEOUT_SECONDS), -signal.SIGUSR1)
        self.assertFalse(Path(f"/proc/{program}").exists())

    def start_unanswered(self) -> tuple[subprocess.Popen[str], socket.socket]:
        """A client that waits for a reply, and the connection from which its request has been read."""
        listener = self.enterContext(socket.socket(socket.AF_UNIX))
        listener.bind(str(self.folder / "mock"))
        listener.listen()
        client = self.spawn(CLIVM, "--connect=mock", self.probe)
        connection = self.enterContext(listener.accept()[0])
        string_bytes = struct.unpack("6I", connection.recv(24, socket.MSG_WAITALL))[-1]
        connection.recv(string_bytes, socket.MSG_WAITALL)
        return client, connection

    def test_a_signal_just_after_the_start_is_forwarded(self) -> None:
        client, connection = self.start_unanswered()
        client.send_signal(signal.SIGSTOP)
        os.waitpid(client.pid, os.WUNTRACED)
        connection.send(struct.pack("i", REPLY_STARTED))
        client.send_signal(signal.SIGUSR1)
        client.send_signal(signal.SIGCONT)
        self.assertEqual(connection.recv(1), bytes([signal.SIGUSR1]))

    def test_a_signal_ends_the_wait_for_a_silent_launcher(self) -> None:
        client, _ = self.start_unanswered()
        client.terminate()
        self.assertEqual(client.wait(TIMEOUT_SECONDS), -signal.SIGTERM)

    def test_a_killed_client_takes_its_program_along(self) -> None:
        client, _ = self.start_waiting()
        client.kill()
        assert client.stdout
        self.assertEqual(client.stdout.read(), "")
        self.assert_serves()

    def test_bad_requests_do_no_harm(self) -> None:
        magic = 0x314D5643
        requests = [b"", b"GET / HTTP/1.1\r\n" * 9, struct.pack("6I", magic, 0, 0, 1, 0, 2**31),
                    struct.pack("6I", magic, 0, 7, 1, 0, 2) + b"a\0", struct.pack("6I", magic, 0, 0, 2, 0, 3) + b"a\0b",
                    struct.pack("6I", magic, 0, 0, 2**32 - 1, 2, 2) + b"a\0"]
        folder = os.open(self.folder, os.O_RDONLY)
        self.addCleanup(os.close, folder)
        with socket.socket(socket.AF_UNIX) as silent:
            silent.connect(str(self.socket))
            for request in requests:
                with socket.socket(socket.AF_UNIX) as connection:
                    connection.connect(str(self.socket))
                    socket.send_fds(connection, [request], [folder])
            self.assert_serves()

    def test_the_socket_is_its_owners(self) -> None:
        self.assertEqual(stat.S_IMODE(self.socket.stat().st_mode), 0o600)
        self.assert_refused(self.execute(CLIVM, f"--serve={self.socket}"), 125, "in use")
        (self.folder / "file").write_text("kept")
        self.assert_refused(self.execute(CLIVM, "--serve=file"), 125, "in use")
        self.assertEqual((self.folder / "file").read_text(), "kept")

    def test_stopping_lets_programs_finish(self) -> None:
        client, _ = self.start_waiting()
        self.launcher.terminate()
        client.communicate("\n", TIMEOUT_SECONDS)
        self.assertEqual((client.returncode, self.launcher.wait(TIMEOUT_SECONDS), self.socket.exists()), (0, 0, False))
        done = self.ask("exit:7")
        self.assertEqual(done.returncode, 7)
        self.assertRegex(done.stderr, r"\Aclivm: .*no launcher.*\n\Z")

    def test_a_killed_launcher_can_be_replaced(self) -> None:
        client, _ = self.start_waiting()
        self.launcher.kill()
        self.assertEqual(client.wait(TIMEOUT_SECONDS), 125)
        self.launcher.communicate(timeout=TIMEOUT_SECONDS)
        self.launcher = self.serve()
        self.assert_serves()
