#!/usr/bin/env python3
"""Measures what looking inside costs: the port at start-up, a snapshot of 1 GB, or a trace (which needs wrk)."""

from __future__ import annotations

import argparse
import os
import re
import socket
import statistics
import struct
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path

sys.dont_write_bytecode = True
sys.path[:0] = [str(Path(__file__).parents[1]), str(Path(__file__).parents[1] / "command")]
from diagnosed import counted, message, receive, reply  # noqa: E402
from harness import CLIVM, built  # noqa: E402

# What dotnet-trace collect asks for.
DEFAULT_PROVIDERS = {"Microsoft-Windows-DotNETRuntime": 0x100003801D,
                     "Microsoft-DotNETCore-SampleProfiler": 0xF00000000000}


def status_kib(pid: int, name: str) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{name}:")[1].split()[0])


def start_up() -> None:
    hello = built("bench/startup/hello")
    times: dict[str, list[float]] = {"1": [], "0": []}
    for _ in range(500):
        for setting, seconds in times.items():
            environment, start = os.environ | {"DOTNET_EnableDiagnostics": setting}, time.perf_counter()
            subprocess.run([CLIVM, hello], stdout=subprocess.DEVNULL, env=environment, check=True)
            seconds.append(time.perf_counter() - start)
    on, off = (1000 * statistics.median(seconds) for seconds in times.values())
    print(f"hello: {on:.2f} ms with the port, {off:.2f} ms without ({on / off - 1:+.1%})")


def snapshot() -> None:
    with subprocess.Popen([CLIVM, built("tools/large_heap")], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
        assert program.stdout and program.stdout.readline()
        Path(f"/proc/{program.pid}/clear_refs").write_text("5")  # forgets the peak so far
        before_kib = status_kib(program.pid, "VmRSS")
        before_seconds = used_seconds(program.pid)
        done = subprocess.run(["time", "-f", "%e %U %S %M", CLIVM, "--inspect=heap", str(program.pid)],
                              capture_output=True, text=True, check=True)
        seconds, user_seconds, system_seconds, tool_kib = map(float, done.stderr.split())
        print(f"snapshot of {done.stdout.splitlines()[0].split(': ')[1]}: {seconds:.1f} s\n"
              f"program: {used_seconds(program.pid) - before_seconds:.1f} s of processor time, "
              f"{(status_kib(program.pid, 'VmHWM') - before_kib) >> 10} MiB more\n"
              f"tool: {user_seconds + system_seconds:.1f} s of processor time, {tool_kib / 1024:.0f} MiB")


def connect(pid: int, request: bytes) -> socket.socket:
    port = socket.socket(socket.AF_UNIX)
    port.connect(str(next(Path(tempfile.gettempdir()).glob(f"dotnet-diagnostic-{pid}-*-socket"))))
    port.sendall(request)
    return port


def used_seconds(pid: int) -> float:
    return time.clock_gettime(~pid << 3 | 2)  # the clock that clock_getcpuclockid gives


def microseconds_per_request(pid: int, url: str, seconds: int) -> float:
    """Of the service's processor time."""
    before = used_seconds(pid)
    output = subprocess.check_output(["wrk", "-t1", "-c32", f"-d{seconds}", url], text=True)
    return 1e6 * (used_seconds(pid) - before) / int(re.findall(r"(\d+) requests in", output)[0])


def tracing() -> None:
    providers = [struct.pack("<QI", keywords, 4) + counted(name) + counted("")
                 for name, keywords in DEFAULT_PROVIDERS.items()]
    request = message(0x0202, struct.pack("<III", 256, 1, len(providers)) + b"".join(providers))
    with subprocess.Popen([CLIVM, built("soak/service")], stdout=subprocess.PIPE) as service, ExitStack() as stack:
        stack.callback(service.terminate)
        assert service.stdout
        url, ratios = f"http://127.0.0.1:{int(service.stdout.readline())}/json/1", []
        microseconds_per_request(service.pid, url, 8)
        for _ in range(20):
            plain = microseconds_per_request(service.pid, url, 1)
            with connect(service.pid, request) as stream:
                session = reply(stream)[1]
                reader = threading.Thread(target=receive, args=(stream, 1 << 30))
                reader.start()
                ratios.append(microseconds_per_request(service.pid, url, 1) / plain)
                connect(service.pid, message(0x0201, session)).close()
                reader.join()
    print(f"web service, traced: {statistics.median(ratios) - 1:+.1%} processor time for a request of {plain:.1f} µs")


if __name__ == "__main__":
    MEASURES = {"start-up": start_up, "snapshot": snapshot, "tracing": tracing}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=MEASURES)
    MEASURES[parser.parse_args().measure]()
