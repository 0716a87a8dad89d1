// Starting and ending a program, its symbols, and requests that are wrong.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import test from "node:test";

import { clivm, launchSettings, line, programs, Session, sources } from "./session.mjs";

/** @param {import("node:test").TestContext} t */
function scratchFolder(t) {
    const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "clivm débug ")));
    t.after(() => fs.rmSync(folder, { recursive: true }));
    return folder;
}

test("the program gets its settings, and the editor its output and status", async (t) => {
    const cwd = scratchFolder(t);
    const s = await Session.launch(t, "debug/flow", { args: ["Surroundings", "a b", "--tier"], cwd, env: { GREETING: "hé" } });
    await s.finish(3);
    assert.equal(s.output.stdout, `a b|--tier\n${cwd}|hé|True\n${"€".repeat(50_000)}\n`);
    assert.equal(s.output.stderr, "attached: True\n");
    await assert.rejects(s.ask("threads"), /has ended/);
});

test("noDebug runs it without the debugger", async (t) => {
    const s = await Session.start(t);
    await s.ask("launch", { ...launchSettings("debug/flow Surroundings"), noDebug: true });
    assert.deepEqual(await s.take("exited"), { exitCode: 3 });
    assert.equal(s.output.stderr, "attached: False\n");
});

test("stopAtEntry stops in Main, past the static constructor", async (t) => {
    const s = await Session.launch(t, "debug/flow Loop", { stopAtEntry: true });
    assert.equal((await s.reach("entry")).reason, "entry");
    assert.equal(s.frames[0].name, "Tests.Flow.Main");
    assert.equal(s.frames[0].source.path, path.join(sources, "flow.cs"));
    await s.finish();
});

test("Debugger.Break and Debug.WriteLine [quick]", async (t) => {
    const s = await Session.launch(t, "debug/flow Diagnostics");
    await s.reach("break");
    assert.equal(s.output.console, "for the debugger\n");
    assert.deepEqual(await s.locals(), { before: "1" });
    await s.reach("after break", "next");
    await s.finish();
});

test("terminate and disconnect end a stopped program", async (t) => {
    for (const [command, exitCode] of [["terminate", 143], ["disconnect", 137]]) {
        const s = await Session.launch(t, "debug/flow Running", { stopAtEntry: true });
        await s.run();
        await s.ask(`${command}`);
        assert.deepEqual(await s.take("exited"), { exitCode });
    }
});

test("lines may count from 0", async (t) => {
    const s = await Session.launch(t, "debug/flow Loop", {}, { linesStartAt1: false, columnsStartAt1: false });
    await s.breakAt([{ line: line("add body") - 1 }]);
    await s.run();
    assert.deepEqual([s.frames[0].line, s.frames[0].column], [line("add body") - 1, 8]);
});

test("an embedded PDB from another machine needs sourceFileMap", async (t) => {
    const unmapped = await Session.launch(t, "embedded/flow Loop");
    const [refused] = await unmapped.breakAt(["loop"]);
    assert.equal(refused.verified, false);
    assert.match(refused.message, /C:\\agent\\src.flow\.cs.*sourceFileMap/);

    const s = await Session.launch(t, "embedded/flow Loop", { sourceFileMap: { "C:\\": "/wrong", "C:\\agent\\src\\": sources } });
    await s.breakAt(["loop"]);
    await s.reach("loop");
    assert.equal(s.frames[0].source.path, path.join(sources, "flow.cs"));
});

test("a source file may be opened through a link", async (t) => {
    const link = path.join(scratchFolder(t), "link");
    fs.symlinkSync(sources, link);
    const s = await Session.launch(t, "debug/flow Loop");
    await s.breakAt(["loop"], "flow", link + path.sep);
    await s.reach("loop");
});

test("a PDB that is missing, of another build or damaged is named", async (t) => {
    const folder = scratchFolder(t);
    for (const name of ["flow.dll", "flow.runtimeconfig.json"]) fs.copyFileSync(path.join(programs, "debug", name), path.join(folder, name));
    const other = fs.readFileSync(path.join(programs, "release/flow.pdb"));
    for (const [contents, fault] of [[undefined, "is missing"], [other, "is of another build"], ["Microsoft C/C++ MSF", "is damaged"]]) {
        if (contents) fs.writeFileSync(path.join(folder, "flow.pdb"), contents);
        const s = await Session.launch(t, "debug/flow Loop", { program: path.join(folder, "flow.dll") });
        const [breakpoint] = await s.breakAt(["loop"]);
        assert.equal(breakpoint.verified, false);
        assert.ok(breakpoint.message.includes(`flow.pdb ${fault}`), breakpoint.message);
        assert.ok(s.output.console.includes(`flow.pdb ${fault}`), s.output.console);
        await s.finish();
    }
});

test("an optimized build gets a warning, and still stops", async (t) => {
    const s = await Session.launch(t, "release/flow Loop");
    assert.match(s.output.console, /flow is an optimized build/);
    await s.breakAt(["add body"]);
    await s.reach("add body");
    assert.deepEqual(await s.locals(), { a: "0", b: "1" });
    const { modules } = await s.ask("modules");
    const own = modules.filter((/** @type {any} */ each) => each.isUserCode);
    assert.deepEqual(own.map((/** @type {any} */ each) => [each.name, each.isOptimized]), [["flow.dll", true]]);
});

test("settings that cannot work are refused by name", async (t) => {
    const good = launchSettings("debug/flow Loop");
    /** @type {[string, object, RegExp][]} */
    const cases = [
        ["launch", { program: undefined }, /'program' must name/],
        ["launch", { program: "/no/such.dll" }, /\/no\/such\.dll/],
        ["launch", { cwd: "/no/such" }, /\/no\/such.*'cwd'/],
        ["launch", { args: "a b" }, /'args' must be an array of strings/],
        ["launch", { env: { "A=": "b" } }, /'env' must be/],
        ["launch", { justMyCode: "no" }, /'justMyCode' must be true or false/],
        ["attach", { processId: "x" }, /'processId' must be/],
        ["attach", { processId: process.pid }, /no diagnostic port/],
        ["threads", {}, /launch or attach first/],
    ];
    for (const [command, settings, message] of cases)
        await assert.rejects((await Session.start(t)).ask(command, { ...good, ...settings }), message);
});

test("a request with wrong arguments fails alone", async (t) => {
    const s = await Session.launch(t, "debug/flow Diagnostics");
    await assert.rejects(s.ask("stackTrace", { threadId: 1 }), /is running/);
    await assert.rejects(s.ask("stepBack"), /'stepBack' is not supported/);
    await assert.rejects(s.ask("launch", launchSettings("debug/flow Loop")), /begun already/);
    await assert.rejects(s.breakAt([{ line: "five" }]), /needs a 'line'/);
    await s.run();
    const { variablesReference } = await s.scope();
    const keys = ["threadId", "frameId", "variablesReference", "expression", "name", "value", "source", "breakpoints", "start", "count", "filters", "filterOptions"];
    const commands = ["stackTrace", "scopes", "variables", "setVariable", "setExpression", "evaluate", "exceptionInfo", "next", "setBreakpoints", "setFunctionBreakpoints", "setExceptionBreakpoints", "modules"];
    for (const junk of [null, -1, 2 ** 31 - 1, 1e300, "", [null], [{}], {}])
        for (const command of commands)
            await s.ask(command, Object.fromEntries(keys.map((key) => [key, junk]))).catch((error) => assert.match(error.message, /\w.*\.$/));
    assert.equal((await s.texts({ variablesReference })).before, "1");
    await s.run("next");
    await assert.rejects(s.ask("variables", { variablesReference }), /names nothing/);
    await s.finish();
});

test("malformed messages are answered, and the next one is read", () => {
    const frame = (/** @type {string} */ body) => `Content-Length: ${body.length}\r\n\r\n${body}`;
    const input = ["nonsense\r\n\r\n", "Content-Length: 99999999999\r\n\r\n", frame("{not json"), frame("[]"), frame('{"seq":1}'), "x".repeat(3000),
        frame('{"seq":7,"type":"request","command":"initialize"}'), "Content-Length: 50\r\n\r\n{"].join("");
    const { stdout, status } = spawnSync(clivm, ["--debug-adapter"], { input, encoding: "utf8" });
    const responses = stdout.split(/Content-Length: \d+\r\n\r\n/).slice(1).map((text) => JSON.parse(text));
    assert.equal(status, 0);
    [/Content-Length/, /Content-Length/, /not a JSON object: /, /not a JSON object/, /'command'/].forEach((message, i) => assert.match(responses[i].message, message));
    assert.deepEqual([responses.at(-1).request_seq, responses.at(-1).success], [7, true]);
});
