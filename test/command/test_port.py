"""The diagnostic port: who may connect, what it answers, and that its socket goes."""

import os
import signal
import socket
import struct
import subprocess
import sys
import time
import unittest

import toolchain
from diagnosed import (BAD_ENCODING, ERROR, MAGIC, NOT_SUPPORTED, OK, UNKNOWN_COMMAND, UNKNOWN_MAGIC, DiagnosticTest,
                       Running, counted, message, receive, reply)
from harness import CLIVM, TIMEOUT_SECONDS

PROGRAM = "command/echo_lines"
PROCESS_INFO, RESUME, ENVIRONMENT, PROCESS_INFO_3, DUMP_3 = 0x0400, 0x0401, 0x0402, 0x0408, 0x0103


def refusal(hresult: int) -> tuple[int, bytes]:
    return ERROR, struct.pack("<I", hresult)


class Port(DiagnosticTest):
    def test_it_describes_the_process(self) -> None:
        program = Running(self, PROGRAM, "an argument", PLANTED="vålue")
        code, info = program.ask(PROCESS_INFO_3)
        self.assertEqual((code, *struct.unpack_from("<IQ", info)), (OK, 1, program.process.pid))
        self.assertIn("echo_lines.dll an argument\0".encode("utf-16-le") + counted("Linux"), info)
        self.assertIn(counted("echo_lines"), info)
        connection = program.connect(message(ENVIRONMENT))
        size = struct.unpack("<IH", reply(connection)[1])[0]
        self.assertIn(counted("PLANTED=vålue"), receive(connection, size))

    def test_what_it_cannot_do_gets_the_protocols_error(self) -> None:
        program = Running(self, PROGRAM)
        self.assertEqual(program.ask(0x0301), refusal(UNKNOWN_COMMAND))
        self.assertEqual(reply(program.connect(b"x" * 20)), refusal(UNKNOWN_MAGIC))
        self.assertEqual(reply(program.connect(MAGIC + b"\x03\0\x04\0\0\0")), refusal(BAD_ENCODING))
        code, dump = program.ask(DUMP_3)
        self.assertEqual((code, dump[:4]), refusal(NOT_SUPPORTED))
        self.assertIn("clivm --inspect", dump[8:].decode("utf-16-le"))
        program.finish()

    def test_clients_that_stall_or_leave_hold_nothing_up(self) -> None:
        program = Running(self, PROGRAM)
        for length in range(20):
            program.connect(message(PROCESS_INFO)[:length])
            program.connect(message(PROCESS_INFO)[:length + 1]).close()
        self.assertEqual(program.ask(PROCESS_INFO)[0], OK)
        self.assertEqual(program.tell("alive"), "alive")
        program.finish()

    def test_the_socket_is_the_owners(self) -> None:
        umask = os.umask(0)
        self.addCleanup(os.umask, umask)
        self.assertEqual(Running(self, PROGRAM).sockets()[0].stat().st_mode & 0o777, 0o600)

    @unittest.skipUnless(os.geteuid() == 0, "it takes root to be another user")
    def test_another_user_is_turned_away_whatever_the_mode(self) -> None:
        path = Running(self, PROGRAM).sockets()[0]
        self.folder.chmod(0o755)
        path.chmod(0o666)
        script = ("import os, socket; port = socket.socket(socket.AF_UNIX); os.setuid(65534); "
                  f"port.connect({str(path)!r}); print(port.recv(20))")
        self.assertEqual(self.succeed(sys.executable, "-c", script).stdout, "b''\n")

    def test_the_socket_goes_however_the_program_ends(self) -> None:
        for ending, status in (None, 0), (signal.SIGTERM, -signal.SIGTERM), ("throw", -signal.SIGABRT):
            with self.subTest(ending):
                program = Running(self, PROGRAM)
                self.assertEqual(len(program.sockets()), 1)
                if isinstance(ending, str):
                    program.tell(ending)
                elif ending:
                    program.process.send_signal(ending)
                else:
                    program.finish()
                self.assertEqual(program.process.wait(TIMEOUT_SECONDS), status)
                self.assertEqual(program.sockets(), [])

    def test_it_can_be_turned_off(self) -> None:
        for variable in "DOTNET_EnableDiagnostics", "COMPlus_EnableDiagnostics", "DOTNET_EnableDiagnostics_IPC":
            self.assertEqual(Running(self, PROGRAM, options=(), waits=True, **{variable: "0"}).sockets(), [])

    def test_it_connects_to_a_tool_and_waits_to_be_resumed(self) -> None:
        program = Running(self, PROGRAM, waits=False, DOTNET_DiagnosticPorts=f"{self.folder}/tool;absent,nosuspend")
        tool = self.enterContext(socket.socket(socket.AF_UNIX))
        tool.bind(f"{self.folder}/tool")
        tool.listen()
        tool.settimeout(TIMEOUT_SECONDS)
        assert program.process.stdout
        os.set_blocking(program.process.stdout.fileno(), False)
        for command in PROCESS_INFO, RESUME:
            connection = self.enterContext(tool.accept()[0])
            self.assertEqual(struct.unpack("<8s16xQ2x", receive(connection, 34)), (b"ADVR_V1\0", program.process.pid))
            time.sleep(0.1)
            self.assertRaises(BlockingIOError, os.read, program.process.stdout.fileno(), 1)
            connection.sendall(message(command))
            self.assertEqual(reply(connection)[0], OK)
        os.set_blocking(program.process.stdout.fileno(), True)
        self.assertEqual(program.read(), "ready")
        program.finish()

    def test_a_launchers_program_has_a_port_of_its_own(self) -> None:
        launcher = self.enterContext(subprocess.Popen([CLIVM, f"--serve={self.folder}/launcher"]))
        self.addCleanup(launcher.terminate)
        while not (self.folder / "launcher").exists():
            time.sleep(0.01)
        client = Running(self, PROGRAM, options=(f"--connect={self.folder}/launcher",))
        [port] = self.folder.glob("dotnet-diagnostic-*")
        self.assertIn("Program::Main", self.succeed(CLIVM, "--inspect=stacks", port.name.split("-")[2],
                                                    TMPDIR=str(self.folder)).stdout)
        client.finish()
        self.assertFalse(port.exists())

    def test_the_shared_library_has_one_too(self) -> None:
        if not CLIVM.with_name("libcoreclr.so").exists():
            self.skipTest("this build has no shared library")
        program = Running(self, PROGRAM, options=("--with", toolchain.dotnet()))
        self.assertIn("Program::Main", self.succeed(CLIVM, "--inspect=stacks", program.pid).stdout)
        self.assertIn("System.String", self.succeed(CLIVM, "--inspect=heap", program.pid).stdout)
        program.finish()
        self.assertEqual(program.sockets(), [])
