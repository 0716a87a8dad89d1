// Steps, stacks, pausing and attaching.
import assert from "node:assert/strict";
import test from "node:test";
import { setTimeout as delay } from "node:timers/promises";

import { line, Session, startProgram } from "./session.mjs";

/**
 * @param {Session} s
 * @param {string} route Commands, each with the comment of the line that it ends at: "next a, stepIn b".
 */
async function follow(s, route) {
    for (const [, command, comment] of route.matchAll(/(\w+) ([^,]+)/g)) assert.equal((await s.reach(comment, command)).reason, "step");
}

/**
 * @param {import("node:test").TestContext} t
 * @param {string} scenario
 * @param {string | object} place
 * @param {object} [settings]
 */
async function stopAt(t, scenario, place, settings) {
    const s = await Session.launch(t, scenario, settings);
    await s.breakAt([place]);
    await s.run();
    await s.breakAt([]);
    return s;
}

test("in, over and out, past what is not the user's [quick]", async (t) => {
    const s = await stopAt(t, "debug/flow Steps", "step 1");
    await follow(s, "stepIn add, next add body, next add end, next step 1, stepIn add, stepOut step 1, next step 2, stepIn step 3, stepIn step 3");
    assert.deepEqual(s.frames.slice(0, 3).map(({ name }) => name), ["Tests.Flow.Steps.<lambda>", "Tests.Flow.Through", "Tests.Flow.Steps"]);
    await follow(s, "stepOut step 3, next step 4, stepIn add");
    assert.equal(s.frames[1].name, "[External Code]");
    await follow(s, "stepOut step 4, next step 5, next try, next step 6, stepIn catch");
    await s.finish();
});

test("the filters can be turned off", async (t) => {
    const s = await stopAt(t, "debug/flow Steps", "step 2", { justMyCode: false, enableStepFiltering: false });
    await follow(s, "stepIn not mine, stepOut step 2, stepIn getter");
});

test("a step over keeps to its own call of a recursive method, and yields to a breakpoint", async (t) => {
    const s = await stopAt(t, "debug/flow Steps", { at: "recursion", condition: "n == 2" });
    await follow(s, "next after recursion");
    assert.deepEqual(await s.locals(), { n: "2", below: "2" });

    const other = await stopAt(t, "debug/flow Steps", "step 1");
    await other.breakAt(["add body"]);
    assert.equal((await other.reach("add body", "next")).reason, "breakpoint");
});

for (const build of ["debug", "release"]) {
    test(`a step over an await follows its own call among many: ${build} [quick]`, async (t) => {
        const s = await stopAt(t, `${build}/flow ManyAwaits`, { at: "await", condition: "id == 7" });
        await follow(s, "next after await");
        if (build === "debug") assert.equal(await s.value("before"), "8");
        await follow(s, "stepOut middle, next after middle");
        assert.equal(await s.value("note"), '"middle7"');
        await s.finish();
    });
}

test("steps into, out of and off the end of async methods", async (t) => {
    const s = await stopAt(t, "debug/flow Awaits", "middle");
    await follow(s, "stepIn fetch, stepOut middle, stepOut outer, next after outer");
    await s.finish(0, "stepOut");

    const other = await stopAt(t, "debug/flow Awaits", "fetch return");
    await follow(other, "next fetch end, next middle");
});

test("the stack has the async callers, with their variables", async (t) => {
    const s = await stopAt(t, "debug/flow Awaits", "after await");
    assert.deepEqual(s.frames.map((frame) => [frame.name, frame.line]), [
        ["Tests.Flow.Fetch", line("after await")], ["[Async Callers]", 0], ["Tests.Flow.Middle", line("middle")], ["Tests.Flow.Outer", line("outer")]]);
    assert.deepEqual(await s.locals(2), { id: "1", note: '"middle1"', fetched: "0" });
    const page = await s.ask("stackTrace", { threadId: s.threadId, startFrame: 2, levels: 1 });
    assert.deepEqual([page.stackFrames, page.totalFrames], [[s.frames[2]], 4]);
});

/**
 * Pauses, and shows the frames of the user's code.
 * @param {Session} s
 */
async function pause(s, threadId = 1) {
    await s.ask("pause", { threadId });
    assert.equal((await s.stopped()).reason, "pause");
    s.frames = s.frames.filter(({ source }) => source);
}

test("a pause holds every thread, and a step goes on from it [quick]", async (t) => {
    const s = await Session.launch(t, "debug/flow Running");
    await s.ask("configurationDone");
    await s.until(() => s.output.stdout);
    const { threads } = await s.ask("threads");
    const spinner = threads.find((/** @type {any} */ { name }) => name === "Spinner");
    assert.equal(threads[0].name, "Main Thread");
    await pause(s, spinner.id);
    assert.equal(s.frames.at(-1).name, "Tests.Flow.Running.<lambda>");
    const ticks = await s.value("ticks");
    await delay(30);
    assert.equal(await s.value("ticks"), ticks);
    s.threadId = 1;
    assert.equal((await s.run("next")).threadId, 1);
    await s.value("isDone = true");
    await s.finish();
});

test("attaches to a program under --debug, twice, and leaves it running", async (t) => {
    const program = startProgram(t, "debug/flow Running", ["--debug"]);
    await program.printed("ready");
    for (const processId of [program.pid, `${program.pid}`]) {
        const s = await Session.attach(t, processId);
        await assert.rejects(Session.attach(t, processId), /attached already/);
        await s.breakAt(["running"]);
        await s.reach("running");
        assert.equal(await s.value("turn > 50 && Debugger.IsAttached"), "true");
        if (processId !== program.pid) await s.value("isDone = true");
        await s.ask("disconnect");
    }
    await program.printed("done, attached: False");
    assert.deepEqual(await program.exited, [0, null]);
});

for (const [build, options] of /** @type {[string, string[]][]} */ ([["debug", []], ["release", []], ["release", ["--stress=tier"]]])) {
    test(`attaches to a program without --debug, and says what that lacks: ${build} ${options}`, async (t) => {
        const program = startProgram(t, `${build}/flow Running`, options);
        await program.printed("ready");
        for (const isLast of [false, true]) {
            const s = await Session.attach(t, program.pid);
            assert.match(s.output.console, /started without --debug/);
            const [running] = await s.breakAt(["running", "tick"]);
            assert.equal(running.verified, false);
            assert.match(running.message, /clivm --debug/);
            await s.reach("tick");
            assert.equal(await s.value("count == ticks"), "true");
            assert.equal(s.frames[1].line, line("running"));
            assert.match((await s.scope(1)).name, /--debug/);
            await s.breakAt([{ at: "hot", condition: "n == 500" }]);
            await s.reach("hot");
            await s.value(`isDone = ${isLast}`);
            await s.ask("disconnect");
        }
        assert.deepEqual(await program.exited, [0, null]);
    });
}

test("a program can wait for the debugger before Main", async (t) => {
    const program = startProgram(t, "debug/flow Loop", [], { DOTNET_DefaultDiagnosticPortSuspend: "1" });
    let s;
    for (let tries = 0; !s; tries++) s = await Session.attach(t, program.pid).catch((error) => (tries < 600 ? delay(100, undefined) : Promise.reject(error)));
    await s.breakAt(["entry"]);
    await s.reach("entry");
    await s.ask("continue", { threadId: s.threadId });
    await s.take("terminated");
    assert.deepEqual(await program.exited, [0, null]);
});
