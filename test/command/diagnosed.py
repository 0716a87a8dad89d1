"""A running program, and a client of its diagnostic port."""

from __future__ import annotations

import os
import socket
import struct
import subprocess
from pathlib import Path

import toolchain
from harness import CLIVM, TIMEOUT_SECONDS, CommandTest, built

MAGIC = b"DOTNET_IPC_V1\0"
OK, ERROR = 0xFF00, 0xFFFF
BAD_ENCODING, UNKNOWN_COMMAND, UNKNOWN_MAGIC, NOT_SUPPORTED = 0x80131384, 0x80131385, 0x80131386, 0x80131515


def message(code: int, payload: bytes = b"") -> bytes:
    return MAGIC + struct.pack("<H", 20 + len(payload)) + struct.pack(">HH", code, 0) + payload


def counted(text: str) -> bytes:
    return struct.pack("<I", len(text) + 1) + (text + "\0").encode("utf-16-le")


def receive(connection: socket.socket, count: int) -> bytes:
    data = b""
    while len(data) < count and (more := connection.recv(count - len(data))):
        data += more
    return data


def reply(connection: socket.socket) -> tuple[int, bytes]:
    header = receive(connection, 20)
    assert header.startswith(MAGIC), header
    return int.from_bytes(header[16:18], "big"), receive(connection, int.from_bytes(header[14:16], "little") - 20)


class DiagnosticTest(CommandTest):
    """A subclass may run the same tests on another version of .NET."""

    options: tuple[str, ...] = ()

    def assembly(self, program: str) -> Path:
        return built(program)


class Running:
    """A program that has said `ready`, and that ends when its input does."""

    def __init__(self, test: DiagnosticTest, program: str, *arguments: str, options: tuple[str, ...] = (),
                 waits: bool = True, **environment: str) -> None:
        self.test = test
        self.process = subprocess.Popen(
            [CLIVM, *test.options, *options, test.assembly(program), *arguments], text=True, cwd=test.folder,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            env=os.environ | toolchain.ENVIRONMENT | {"TMPDIR": str(test.folder)} | environment)
        test.enterContext(self.process)
        test.addCleanup(self.process.kill)
        self.pid = str(self.process.pid)
        if waits:
            test.assertEqual(self.read(), "ready")

    def read(self) -> str:
        assert self.process.stdout
        return self.process.stdout.readline().rstrip("\n")

    def tell(self, line: str) -> str:
        print(line, file=self.process.stdin, flush=True)
        return self.read()

    def finish(self) -> None:
        self.process.communicate("", timeout=TIMEOUT_SECONDS)
        self.test.assertEqual(self.process.returncode, 0)

    def sockets(self) -> list[Path]:
        return list(self.test.folder.glob(f"dotnet-diagnostic-{self.pid}-*-socket"))

    def connect(self, sent: bytes = b"") -> socket.socket:
        connection = self.test.enterContext(socket.socket(socket.AF_UNIX))
        connection.connect(str(self.sockets()[0]))
        connection.settimeout(TIMEOUT_SECONDS)
        connection.sendall(sent)
        return connection

    def ask(self, code: int, payload: bytes = b"") -> tuple[int, bytes]:
        with self.connect(message(code, payload)) as connection:
            return reply(connection)
