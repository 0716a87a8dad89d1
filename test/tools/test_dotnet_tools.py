"""dotnet-counters, -trace, -stack and -gcdump, from NuGet, against programs under load on clivm."""

from __future__ import annotations

import csv
import functools
import http.client
import json
import re
import struct
import threading
from collections import defaultdict
from pathlib import Path
from typing import Any

import toolchain
from diagnosed import OK, DiagnosticTest, Running, counted, message, receive, reply
from harness import CLIVM, built

TOOLS_VERSION = "10.0.750501"
RUNTIME = "Microsoft-Windows-DotNETRuntime"
GC, LOADER, JIT, CONTENTION, EXCEPTIONS = 0x1, 0x8, 0x10, 0x4000, 0x8000

Events = dict[str, list[dict[str, Any]]]


@functools.cache
def installed(tool: str) -> Path:
    path = toolchain.cache_folder() / f"tools-{TOOLS_VERSION}" / tool
    if not path.exists():
        toolchain.tool([toolchain.dotnet(), "tool", "install", tool, "--version", TOOLS_VERSION,
                        "--tool-path", str(path.parent)])
    return path


class ToolTest(DiagnosticTest):
    def tool(self, name: str, *arguments: str | Path) -> str:
        done = self.succeed(installed(name), *arguments, TMPDIR=str(self.folder))
        self.assertNotIn("Warning", done.stdout + done.stderr)
        return done.stdout

    def events(self, trace: str) -> Events:
        """By name. TraceEvent must parse the whole file, and resolve every frame."""
        events: Events = defaultdict(list)
        for line in self.succeed(toolchain.dotnet(), built("tools/read_trace"), trace).stdout.splitlines():
            event = json.loads(line)
            self.assertFalse([frame for frame in event.get("stack", []) if frame.endswith("!")], event)
            events[event["name"]].append(event)
        return events

    def counters(self, program: Running, names: str) -> dict[str, list[float]]:
        self.tool("dotnet-counters", "collect", "-p", program.pid, "--counters", names, "--duration", "00:00:04",
                  "-o", "counters.csv")
        values: dict[str, list[float]] = defaultdict(list)
        with open(self.folder / "counters.csv", encoding="utf-8-sig") as file:
            for row in csv.DictReader(file):
                values[re.sub(r" \(.*?\)", "", row["Counter Name"], count=1)].append(float(row["Mean/Increment"]))
        (self.folder / "counters.csv").unlink()
        return values


class Service(ToolTest):
    def setUp(self) -> None:
        super().setUp()
        self.program = Running(self, "command/service")

    def test_counters(self) -> None:
        values = self.counters(self.program, "System.Runtime,Shop.Meter")
        self.assertEqual(set(values["customers"]), {5000})
        orders = sum(values["orders"])
        self.assertGreater(orders, 0)
        # Each order follows one exception and 160 KB of garbage, on one of two threads.
        self.assertAlmostEqual(sum(values["dotnet.exceptions[error.type=InvalidOperationException]"]), orders,
                               delta=10 + orders / 10)
        self.assertGreater(sum(values["dotnet.gc.heap.total_allocated"]), orders * 160_000 / 4)
        older = self.counters(self.program, r"EventCounters\System.Runtime")
        self.assertGreater(min(older["GC Heap Size"]), 5)
        self.program.finish()

    def test_stack(self) -> None:
        threads = self.tool("dotnet-stack", "report", "-p", self.program.pid).split("Thread (")
        self.assertEqual(sum("service!Service.Serve()" in thread for thread in threads), 2)
        self.assertRegex(next(thread for thread in threads if "Service.Main" in thread),
                         r"System.Console.ReadLine\(\)\n +service!Service.AwaitCommands\(\)\n +service!Service.Main")
        self.program.finish()

    def test_gcdump(self) -> None:
        self.tool("dotnet-gcdump", "collect", "-p", self.program.pid, "-o", "heap.gcdump")
        report = self.tool("dotnet-gcdump", "report", "heap.gcdump")
        self.assertRegex(report, r" 5,000  Customer  \[service.dll\]")
        self.assertRegex(report, r" 5,0\d\d  System.Byte\[\] \(Bytes > 1K\)")
        self.assertRegex(report, r"^ +5,\d{3},\d{3}  GC Heap bytes")
        self.program.finish()

    def test_trace_with_its_defaults(self) -> None:
        self.tool("dotnet-trace", "collect", "-p", self.program.pid, "--duration", "00:00:03", "-o", "trace.nettrace")
        self.assertIn("Service.AddUpPrices(Int32)", self.tool("dotnet-trace", "report", "trace.nettrace", "topN"))
        self.tool("dotnet-trace", "convert", "--format", "speedscope", "trace.nettrace")
        self.assertIn("Service.Serve", (self.folder / "trace.speedscope.json").read_text())
        events = self.events("trace.nettrace")
        running = [event["stack"][0] for event in events["Thread/Sample"] if event["fields"]["Type"] == "Managed"]
        self.assertEqual(max(running, key=running.count), "service!Service.AddUpPrices(Int32)")
        self.assertEqual(events["end"][0]["fields"]["EventsLost"], 0)
        self.program.finish()

    def record(self, commands: list[str], megabytes: int = 64) -> Events:
        """The stream is read only once the commands are done."""
        wanted = {"Shop": 2**64 - 1, RUNTIME: GC | LOADER | JIT | CONTENTION | EXCEPTIONS}
        providers = [struct.pack("<QI", keywords, 5) + counted(name) + counted("") for name, keywords in wanted.items()]
        stream = self.program.connect(message(0x0202, struct.pack("<III", megabytes, 1, 2) + b"".join(providers)))
        code, session = reply(stream)
        self.assertEqual(code, OK)
        for command in commands:
            self.program.tell(command)
        self.program.ask(0x0201, session)
        (self.folder / "stream.nettrace").write_bytes(receive(stream, 1 << 30))
        return self.events("stream.nettrace")

    def test_the_events_of_the_runtime_and_of_a_source(self) -> None:
        events = self.record(["load", "collect", "contend"])

        def has(name: str, frame: str = "", **fields: str) -> None:
            self.assertTrue(any(fields.items() <= event["fields"].items() and frame in " ".join(event["stack"])
                                for event in events[name]), (name, events[name][:3]))

        has("Sold", "Service.Serve", item="tèa", count="3")
        has("Exception/Start", "Service.RefuseCard", ExceptionType="System.InvalidOperationException",
            ExceptionMessage="card refused")
        has("GC/AllocationTick", "Service.Serve", TypeName="System.Decimal[]", AllocationKind="Small")
        has("Contention/Start", "Service.Serve")
        has("Contention/Stop")
        has("Method/LoadVerbose", MethodNamespace="Service", MethodName="Load", OptimizationTier="QuickJitted")
        self.assertIn("System.Formats.Tar", str(events["Loader/AssemblyLoad"]) + str(events["Loader/ModuleLoad"]))
        induced = [event["fields"] for event in events["collection"] if event["fields"]["Reason"] == "Induced"]
        self.assertEqual([(gc["Generation"], gc["PauseDurationMSec"] > 0) for gc in induced], [(2, True)])
        self.assertEqual(events["end"][0]["fields"]["EventsLost"], 0)

    def test_a_stream_says_how_many_events_it_has_lost(self) -> None:
        events = self.record(["flood"], megabytes=1)
        kept = sum(event["fields"]["item"].startswith("x") for event in events["Sold"])
        self.assertGreaterEqual(events["end"][0]["fields"]["EventsLost"] + kept, 200_000)
        self.assertLess(kept, 100_000)


class FromTheStart(ToolTest):
    def test_trace_starts_the_program(self) -> None:
        self.tool("dotnet-trace", "collect", "-o", "trace.nettrace", "--", CLIVM, "--no-images",
                  built("bench/startup/hello"))
        loads = self.events("trace.nettrace")["Method/LoadVerbose"]
        self.assertIn("Main", [event["fields"]["MethodName"] for event in loads])

    def test_the_environment_asks_for_a_file(self) -> None:
        program = Running(self, "command/service", DOTNET_EnableEventPipe="1", DOTNET_EventPipeConfig="Shop::4")
        program.tell("contend")
        program.finish()
        events = self.events("trace.nettrace")
        self.assertEqual((events["Sold"][0]["fields"], events["Browsed"]), ({"item": "tèa", "count": "3"}, []))


class WebService(ToolTest):
    """Its routes make dynamic methods, threads, exceptions and old garbage while the tools look on."""

    def send_requests(self, port: int, route: str, is_done: threading.Event, answers: list[bool]) -> None:
        connection = http.client.HTTPConnection("127.0.0.1", port)
        while not is_done.wait(0.002):
            connection.request("GET", f"/{route}/{len(answers)}")
            response = connection.getresponse()
            answers.append(response.status == 200 and bool(response.read()))
        connection.close()

    def test_every_tool_in_turn(self) -> None:
        program = Running(self, "soak/service", waits=False)
        port, is_done = int(program.read()), threading.Event()
        answers: list[bool] = []
        clients = [threading.Thread(target=self.send_requests, args=(port, route, is_done, answers))
                   for route in ("cache", "emit", "thread", "throw")]
        for client in clients:
            client.start()
            self.addCleanup(client.join)
        self.addCleanup(is_done.set)

        values = self.counters(program, "Microsoft.AspNetCore.Hosting,Microsoft.AspNetCore.Server.Kestrel")
        self.assertIn("http.route=/cache/{n}", " ".join(values))
        self.tool("dotnet-trace", "collect", "-p", program.pid, "--duration", "00:00:03", "-o", "trace.nettrace")
        self.assertIn("System.TimeoutException",
                      {event["fields"]["ExceptionType"] for event in self.events("trace.nettrace")["Exception/Start"]})
        self.assertIn("Program.<Main>(", self.tool("dotnet-stack", "report", "-p", program.pid))
        self.assertRegex(self.tool("dotnet-gcdump", "report", "-p", program.pid), r"\d  Entry  \[service.dll\]")
        self.assertIn("WaitForShutdownAsync", self.succeed(CLIVM, "--inspect=stacks", program.pid).stdout)
        self.assertIn("Entry[]", self.succeed(CLIVM, "--inspect=heap", program.pid).stdout)
        self.assertIn("Kestrel", self.succeed(CLIVM, "--inspect=cpu", "--seconds=2", program.pid).stdout)
        self.assertTrue(all(answers) and all(client.is_alive() for client in clients))
