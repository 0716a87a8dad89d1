"""The pages of --inspect, in Chromium, driven through WebDriver. CLIVM_SCREENSHOTS may name a folder for pictures."""

from __future__ import annotations

import base64
import json
import os
import re
import shutil
import subprocess
import urllib.request
from pathlib import Path
from typing import Any

from diagnosed import DiagnosticTest, Running
from harness import CLIVM, TIMEOUT_SECONDS, built

PROGRAM = "command/troubled"
HOSTILE = "</script><img src=x onerror=window.injected=1>"
BROWSER_OPTIONS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
                   "--disable-component-update", "--disable-sync", "--window-size=1400,900"]


class Pages(DiagnosticTest):
    def setUp(self) -> None:
        super().setUp()
        driver = self.enterContext(subprocess.Popen(["chromedriver", "--port=0"], stdout=subprocess.PIPE, text=True))
        self.addCleanup(driver.terminate)
        port = next(match[1] for line in driver.stdout or [] if (match := re.search(r"fully on port (\d+)", line)))
        self.url = f"http://127.0.0.1:{port}/session"
        options = {"binary": shutil.which("chromium"), "args": BROWSER_OPTIONS + ["--no-sandbox"] * (os.geteuid() == 0)}
        capabilities = {"goog:chromeOptions": options, "goog:loggingPrefs": {"browser": "SEVERE"}}
        self.url += "/" + self.send("", {"capabilities": {"alwaysMatch": capabilities}})["sessionId"]
        self.addCleanup(self.send, "", method="DELETE")

    def send(self, path: str, body: object = None, method: str | None = None) -> Any:
        request = urllib.request.Request(self.url + path, None if body is None else json.dumps(body).encode(),
                                         method=method)
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(request, timeout=TIMEOUT_SECONDS) as answer:
            return json.load(answer)["value"]

    def element(self, xpath: str) -> str:
        return "/element/" + str(next(iter(self.send("/element", {"using": "xpath", "value": xpath}).values())))

    def click(self, xpath: str) -> None:
        self.send(self.element(xpath) + "/click", {})

    def text(self, xpath: str = "//body") -> str:
        return str(self.send(self.element(xpath) + "/text"))

    def open_report(self, *words: str) -> None:
        self.succeed(CLIVM, *words, "--report=page.html")
        self.send("/url", {"url": (self.folder / "page.html").as_uri()})
        if folder := os.environ.get("CLIVM_SCREENSHOTS"):
            Path(folder, self.id() + ".png").write_bytes(base64.b64decode(self.send("/screenshot")))

    def tearDown(self) -> None:
        self.assertEqual(self.send("/se/log", {"type": "browser"}), [])
        script = "return [window.injected, document.images.length, performance.getEntriesByType('resource').length]"
        self.assertEqual(self.send("/execute/sync", {"script": script, "args": []}), [None, 0, 0])

    def test_one_walks_from_a_type_to_the_root_that_retains_it(self) -> None:
        self.open_report("--inspect=heap", Running(self, PROGRAM, "leak").pid)
        self.assertRegex(self.text("//*[@id='detail']"), r"(?s)^System.Byte\[\].*static field Troubled.Clock.*Ticked")
        self.assertIn(HOSTILE, self.text("//*[@id='types']"))
        for holder in "Page", "System.EventHandler", "System.Object[]", "System.EventHandler", "Clock":
            self.click(f"//*[@id='holders']//button[.='{holder}']")
            self.assertEqual(self.text("//*[@id='detail']/h2"), holder)
        self.assertIn("static field Troubled.Clock", self.text("//*[@id='holders']"))

        self.click("//th/button[.='objects']")
        self.assertIn("20,000", self.text("//*[@id='types']/tr[2]"))
        self.send(self.element("//input") + "/value", {"text": "inframe"})
        self.click("//*[@id='types']//td/button")
        self.assertIn("frame Troubled::Main", self.text("//*[@id='detail']"))

    def test_a_comparison_begins_with_what_grew(self) -> None:
        program = Running(self, PROGRAM, "leak")
        self.succeed(CLIVM, "--inspect=heap", "--report=before.json", program.pid)
        program.tell("more")
        self.open_report("--inspect=heap", "--since=before.json", program.pid)
        self.assertRegex(self.text("//*[@id='types']/tr[2]"), r"\+200 \+19.1 MiB System.Byte\[\]")

    def test_stacks(self) -> None:
        self.open_report("--inspect=stacks", Running(self, PROGRAM, "waits").pid)
        self.assertIn(HOSTILE, self.text())
        self.assertRegex(self.text(), r"1 × await .*String\]\nTroubled::FetchPrice in .*troubled.cs:line \d+")

    def test_a_crash(self) -> None:
        self.execute(CLIVM, built(PROGRAM), "throw", DOTNET_DbgEnableMiniDump="1", DOTNET_DbgMiniDumpName="crash")
        self.open_report("--inspect=stacks", "crash")
        self.assertIn(f"InvalidOperationException: {HOSTILE}", self.text("//section[h2='Crash']"))
        self.assertRegex(self.text("//section[h2='Deadlock']"), r'"teller 1" waits, for thread \d+ "teller 2"')
        self.assertIn("Page", self.text("//*[@id='types']"))

    def test_a_flame_graph(self) -> None:
        self.open_report("--inspect=cpu", "--seconds=1", Running(self, PROGRAM, "spin").pid)
        self.click("//*[@id='flame']/div[.='Troubled.Grind']")
        self.assertTrue(self.text("//*[@id='flame']").endswith("Troubled.Grind"))
        self.assertIn("Troubled::Grind", self.text("//*[@id='tables']//tr[2]"))
