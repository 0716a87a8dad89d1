// Breakpoints on lines, functions and exceptions.
import assert from "node:assert/strict";
import test from "node:test";

import { line, Session } from "./session.mjs";

test("a breakpoint moves to its statement, and stops until it is removed [quick]", async (t) => {
    const s = await Session.launch(t, "debug/flow Loop");
    const set = await s.breakAt(["blank", "continued", { line: 100_000 }, "through"]);
    assert.deepEqual(set.slice(0, 2).map((/** @type {any} */ each) => [each.verified, each.line]), [[true, line("loop")], [true, line("loop")]]);
    assert.match(set[2].message, /no code/);
    assert.match(set[3].message, /DebuggerStepThrough/);
    const stop = await s.reach("loop");
    assert.deepEqual([stop.reason, stop.hitBreakpointIds], ["breakpoint", [set[0].id]]);
    await s.reach("loop");
    assert.deepEqual(await s.locals(), { sum: "1", i: "1", name: '"item1"' });
    await s.breakAt(["add body"]); // which has run without one
    await s.reach("add body");
    assert.equal(await s.value("i", 1), "1");
    await s.breakAt([]);
    await s.finish();
    assert.equal(s.output.stdout, "sum 55\n");
});

test("conditions, hit counts and log messages", async (t) => {
    /** @type {[object, number[]][]} */
    const cases = [
        [{ condition: 'name == "item3" || i > 8' }, [3, 9]],
        [{ hitCondition: "4" }, [3]],
        [{ hitCondition: ">= 9" }, [8, 9]],
        [{ hitCondition: "%2", condition: "i % 2 == 1" }, [3, 7]],
        [{ logMessage: "{name} \\{{sum,h}\\} {missing}", hitCondition: "<2" }, []],
        [{ hitCondition: "often" }, []],
    ];
    for (const [breakpoint, turns] of cases) {
        const s = await Session.launch(t, "debug/flow Loop");
        for (const turn of turns.length ? turns : [-1]) {
            const [set] = await s.breakAt([{ at: "loop", ...breakpoint }]); // again, which keeps the count
            assert.equal(set.verified, !Object.values(breakpoint).includes("often"));
            if (turn < 0) break;
            await s.reach("loop");
            assert.equal(await s.value("i"), `${turn}`);
        }
        await s.finish();
        assert.equal(s.output.console, "logMessage" in breakpoint ? "item0 {0x00000000} <The name 'missing' does not exist in the current context.>\n" : "");
    }
});

test("a condition that fails stops, and says why", async (t) => {
    const s = await Session.launch(t, "debug/flow Loop", { evaluationTimeout: 200 });
    await s.breakAt([{ at: "loop", condition: "name" }, { at: "add body", condition: "Thread.Sleep(-1)" }]);
    assert.match((await s.reach("loop")).text, /convert string to bool/);
    assert.match((await s.reach("add body")).text, /timed out/);
    await s.breakAt([]);
    await s.finish();
});

test("generic methods, iterators, lambdas, async methods and later assemblies [quick]", async (t) => {
    const s = await Session.launch(t, "debug/flow Kinds");
    await s.breakAt(["generic", "iterator", { at: "inline lambda", column: 48 }, "blank in lambda", "local function", "after await"]);
    const [later] = await s.breakAt(["plugin"], "plugin");
    assert.equal(later.verified, false);
    /** @type {[string, string, object][]} */
    const stops = [
        ["generic", "Echo<int>", { value: "1" }],
        ["generic", "Echo<string>", { value: '"one"' }],
        ["iterator", "Squares", { count: "1", i: "1", square: "1" }],
        ["inline lambda", "Kinds.<lambda>", { factor: "3", n: "1" }],
        ["lambda", "Kinds.<lambda>", { factor: "3", n: "3" }],
        ["local function", "Kinds.Local", { factor: "6", n: "1" }],
        ["after await", "Fetch", { id: "5", before: "6", after: "0" }],
    ];
    for (const [comment, name, locals] of stops) {
        await s.reach(comment);
        assert.deepEqual([s.frames[0].name, await s.locals()], [`Tests.Flow.${name}`, locals]);
    }
    await s.reach("plugin", "continue", "plugin");
    const { breakpoint } = await s.take("breakpoint");
    assert.deepEqual([breakpoint.id, breakpoint.verified], [later.id, true]);
    await s.finish();
});

test("an optimized library is debugged only without Just My Code", async (t) => {
    for (const justMyCode of [true, false]) {
        const s = await Session.launch(t, "debug/flow Kinds", { justMyCode, env: { PLUGIN: "../release/plugin.dll" } });
        await s.breakAt(["plugin"], "plugin");
        if (!justMyCode) await s.reach("plugin", undefined, "plugin");
        await s.finish();
        assert.match((await s.take("breakpoint")).breakpoint.message ?? "none", justMyCode ? /optimized library/ : /none/);
    }
});

test("breakpoints on functions", async (t) => {
    const s = await Session.launch(t, "debug/flow Kinds");
    const names = ["Tests.Flow.Add(string, List<int>)", "Flow.Fetch", "Add(int)", "ow.Fetch"];
    const { breakpoints } = await s.ask("setFunctionBreakpoints", { breakpoints: [...names.map((name) => ({ name })), { name: "Echo<T>", condition: "typeof(T) == typeof(string)" }] });
    assert.deepEqual(breakpoints.map((/** @type {any} */ each) => each.verified), [true, true, false, false, true]);
    assert.equal((await s.reach("echo")).reason, "function breakpoint");
    assert.equal(await s.value("value"), '"one"');
    await s.reach("add strings");
    await s.reach("fetch");
    await s.finish();
});

test("threads that reach a breakpoint together each get their stop", async (t) => {
    const s = await Session.launch(t, "debug/flow Crowd");
    await s.breakAt([{ at: "crowd", condition: 'i % 100 == 0 && $"{garbage.Length}" == "20000"' }]);
    const seen = new Set();
    while (seen.size < 8) {
        await s.reach("crowd");
        const total = await s.value("total");
        await s.value("GC.Collect()");
        assert.equal(await s.value("total"), total);
        seen.add(await s.value("Environment.CurrentManagedThreadId * 1000 + i"));
    }
    await s.finish();
    assert.equal(s.output.stdout, "total 800\n");
});

test("an unhandled exception stops before its finally block [quick]", async (t) => {
    const s = await Session.launch(t, "debug/flow Unhandled");
    const stop = await s.reach("throw");
    assert.deepEqual([stop.reason, stop.text, s.output.stdout], ["exception", "System.InvalidOperationException: outer", ""]);
    assert.deepEqual(await s.locals(), { exception: "{System.InvalidOperationException: outer}", local: "42", $exception: "{System.InvalidOperationException: outer}" });
    const { exceptionId, description, breakMode, details } = await s.ask("exceptionInfo", { threadId: s.threadId });
    assert.deepEqual([exceptionId, description, breakMode], ["System.InvalidOperationException", "outer", "unhandled"]);
    assert.match(details.stackTrace, /Flow\.Fail/);
    assert.equal(details.innerException[0].message, "inner");
    await s.finish(134);
});

test("thrown exceptions stop by filter and by class", async (t) => {
    /** @type {[string, string, string, string[]][]} */
    const cases = [
        ["Caught", "all", "!IOException", ["FormatException", "ArgumentNullException"]],
        ["Caught", "all", "System.ArgumentException, TimeoutException", ["ArgumentNullException"]],
        ["Caught", "user-unhandled", "", ["DirectoryNotFoundException"]],
        ["CaughtAfterAwait", "user-unhandled", "", []],
        ["LostAfterAwait", "user-unhandled", "FormatException", ["FormatException"]],
    ];
    for (const [scenario, filterId, condition, classes] of cases) {
        const s = await Session.launch(t, `debug/flow ${scenario}`);
        await s.ask("setExceptionBreakpoints", { filters: [], filterOptions: [{ filterId, condition }] });
        for (const name of classes) {
            await s.reach(scenario === "LostAfterAwait" ? "lost" : filterId === "all" ? "throw" : "library");
            assert.equal(await s.value("$exception.GetType().Name"), `"${name}"`);
        }
        await s.finish();
    }
});
