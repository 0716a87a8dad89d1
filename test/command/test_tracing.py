"""EventPipe's sessions, with clients that misbehave. test/tools checks what the streams hold."""

import random
import signal
import socket
import struct
import time
from pathlib import Path

from diagnosed import BAD_ENCODING, ERROR, NOT_SUPPORTED, OK, DiagnosticTest, Running, counted, message, receive, reply
from harness import CLIVM

STOP, COLLECT_2, COLLECT_5, COLLECT_6 = 0x0201, 0x0203, 0x0206, 0x0207
ALL_KEYWORDS, VERBOSE = 2**64 - 1, 5
SOLD, BROWSED = 1, 2
END_OF_STREAM = b"\x06\x01"


def provider(name: str, level: int = VERBOSE) -> bytes:
    return struct.pack("<QI", ALL_KEYWORDS, level) + counted(name) + counted("")


def request(*providers: bytes, megabytes: int = 1, nettrace: bool = True) -> bytes:
    return struct.pack("<II?I", megabytes, nettrace, True, len(providers)) + b"".join(providers)


def filtered_request(wanted: int) -> bytes:
    return struct.pack("<IIIQ?I", 0, 1, 1, 0, True, 1) + provider("Shop") + struct.pack("<?II", True, 1, wanted)


def wide(text: str) -> bytes:
    return text.encode("utf-16-le")


def resident_kib(program: Running) -> int:
    return int(Path(f"/proc/{program.pid}/status").read_text().split("VmRSS:")[1].split()[0])


class Sessions(DiagnosticTest):
    def start(self, program: Running, code: int, payload: bytes) -> tuple[socket.socket, bytes]:
        stream = program.connect(message(code, payload))
        answer, session = reply(stream)
        self.assertEqual(answer, OK)
        return stream, session

    def read_until(self, stream: socket.socket, text: str) -> bytes:
        data = b""
        while wide(text) not in data:
            more = stream.recv(1 << 16)
            self.assertTrue(more)
            data += more
        return data

    def test_each_session_gets_what_it_selects(self) -> None:
        program = Running(self, "command/service")
        by_level = self.start(program, COLLECT_2, request(provider("Shop", level=4)))
        by_id = self.start(program, COLLECT_5, filtered_request(BROWSED))
        for (stream, session), wanted, unwanted in (by_level, "tèa", "jam"), (by_id, "jam", "tèa"):
            data = self.read_until(stream, wanted)
            self.assertEqual(program.ask(STOP, session), (OK, session))
            data += receive(stream, 1 << 30)
            self.assertTrue(data.startswith(b"Nettrace") and data.endswith(END_OF_STREAM))
            self.assertNotIn(wide(unwanted), data)
        program.finish()

    def test_a_stalled_client_costs_only_its_buffer(self) -> None:
        program = Running(self, "command/service")
        program.tell("flood")
        before = resident_kib(program)
        self.start(program, COLLECT_2, request(provider("Shop")))
        self.assertEqual(program.tell("flood"), "flood")  # 200 MB of events
        self.assertLess(resident_kib(program) - before, 50 << 10)
        program.finish()

    def test_the_sessions_of_clients_that_die_are_freed(self) -> None:
        program = Running(self, "command/echo_lines")
        started = 0
        for _ in range(10_000):
            with program.connect(message(COLLECT_2, request(provider("Absent")))) as stream:
                is_started = reply(stream)[0] == OK
            started += is_started
            if started == 100:
                break
            time.sleep(0.005 if is_started else 0.05)
        self.assertEqual(started, 100)
        program.finish()

    def test_malformed_requests_are_refused(self) -> None:
        program = Running(self, "command/echo_lines")
        whole = filtered_request(SOLD)
        for length in range(len(whole)):
            self.assertEqual(program.ask(COLLECT_5, whole[:length]), (ERROR, struct.pack("<I", BAD_ENCODING)), length)
        for code, payload in (COLLECT_2, request(provider("Shop"), nettrace=False)), (COLLECT_6, whole + b"\1\0\0\0"):
            self.assertEqual(program.ask(code, payload), (ERROR, struct.pack("<I", NOT_SUPPORTED)))
        chance = random.Random(1)
        for _ in range(200):
            damaged = bytes(chance.choice([0, 1, 255]) if chance.random() < 0.1 else byte for byte in whole)
            self.assertIn(program.ask(chance.randrange(STOP, COLLECT_6 + 1), damaged)[0], (OK, ERROR))
        program.finish()

    def test_a_trace_to_a_file_is_whole_after_a_crash(self) -> None:
        done = self.execute(CLIVM, *self.options, self.assembly("command/troubled"), "throw",
                            DOTNET_EnableEventPipe="1", DOTNET_EventPipeOutputPath="{pid}.nettrace")
        self.assertEqual(done.returncode, -signal.SIGABRT)
        trace = next(self.folder.glob("[0-9]*.nettrace")).read_bytes()
        self.assertTrue(trace.endswith(END_OF_STREAM))
        self.assertIn(wide("System.InvalidOperationException"), trace)
        self.assertIn(wide("troubled.dll"), trace)
