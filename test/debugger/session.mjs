// What the debugger's tests share: a client that remembers events, and finds lines by their comments.
//
// CLIVM names the command, and PROGRAMS the folder that build.py wrote. RUNTIME_ARGS holds more options for clivm.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";

import { DebugClient } from "@vscode/debugadapter-testsupport";

/** @typedef {import("node:test").TestContext} TestContext */

const here = path.dirname(fileURLToPath(import.meta.url));
export const clivm = path.resolve(process.env.CLIVM ?? path.join(here, "../../build/clivm"));
export const programs = path.resolve(process.env.PROGRAMS ?? path.join(here, "../../build/debugger/net10"));
export const sources = path.join(here, "programs");
const runtimeArgs = process.env.RUNTIME_ARGS?.split(" ") ?? [];
const PATIENCE_MILLISECONDS = 60_000;

process.env.XDG_CACHE_HOME = "/dev/null"; // no test is to depend on what ran before it

/**
 * The line that ends with the comment, in the source of a program.
 * @param {string} comment
 */
export function line(comment, program = "flow") {
    const lines = readFileSync(path.join(sources, `${program}.cs`), "utf8").split("\n");
    const number = lines.findIndex((text) => text.endsWith(`// ${comment}`)) + 1;
    assert.ok(number, comment);
    return number;
}

/**
 * @template T
 * @param {Promise<T>} promise
 * @param {string} what
 * @returns {Promise<T>}
 */
function inTime(promise, what) {
    return new Promise((resolve, reject) => {
        const timer = setTimeout(() => reject(new Error(`Waited in vain for ${what}`)), PATIENCE_MILLISECONDS);
        promise.then(resolve, reject).finally(() => clearTimeout(timer));
    });
}

export class Session {
    /** @param {TestContext} test */
    constructor(test) {
        this.client = new DebugClient(clivm, "--debug-adapter", "clivm");
        /** @type {{event: string, body: any}[]} Those that no test has taken yet. */
        this.events = [];
        /** @type {Record<string, string>} */
        this.output = { stdout: "", stderr: "", console: "" };
        this.threadId = 0;
        /** @type {any[]} The stack at the last stop. */
        this.frames = [];
        for (const name of ["initialized", "stopped", "breakpoint", "exited", "terminated", "output"]) {
            this.client.on(name, (event) => {
                if (name === "output") this.output[event.body.category] += event.body.output;
                else this.events.push(event);
                this.client.emit("any");
            });
        }
        this.hasDisconnected = false;
        test.after(() => this.hasDisconnected || this.client.stop());
    }

    /**
     * @param {TestContext} test
     * @param {object} [client] More arguments of `initialize`.
     */
    static async start(test, client = {}) {
        const session = new Session(test);
        await session.client.start();
        await session.ask("initialize", { adapterID: "clivm", pathFormat: "path", ...client });
        return session;
    }

    /**
     * Launches a scenario, such as "debug/flow Loop". It starts with `run`.
     * @param {TestContext} test
     * @param {string} scenario
     * @param {object} [settings]
     * @param {object} [client]
     */
    static async launch(test, scenario, settings = {}, client = {}) {
        const session = await Session.start(test, client);
        await session.ask("launch", { ...launchSettings(scenario), ...settings });
        await session.take("initialized");
        return session;
    }

    /**
     * @param {TestContext} test
     * @param {number | string | undefined} processId
     */
    static async attach(test, processId) {
        const session = await Session.start(test);
        await session.ask("attach", { processId, evaluationTimeout: PATIENCE_MILLISECONDS });
        await session.take("initialized");
        return session;
    }

    /**
     * @param {string} command
     * @param {object} [args]
     * @returns {Promise<any>} The body of the response.
     */
    async ask(command, args = {}) {
        this.hasDisconnected ||= command === "disconnect";
        return (await inTime(this.client.send(command, args), `a response to ${command}`)).body;
    }

    /**
     * Waits until an event has made `isMet` true.
     * @param {() => unknown} isMet
     */
    async until(isMet) {
        while (!isMet()) {
            assert.ok(!this.events.some(({ event }) => event === "terminated"), JSON.stringify([this.events, this.output]));
            await inTime(once(this.client, "any"), "an event");
        }
    }

    /**
     * The body of the oldest event with one of the names, once there is one.
     * @param {...string} names
     */
    async take(...names) {
        const find = () => this.events.findIndex(({ event }) => names.includes(event));
        await this.until(() => find() >= 0);
        return this.events.splice(find(), 1)[0].body;
    }

    /**
     * @param {(string | Record<string, any>)[]} places Each is a line's comment, or a breakpoint with that as `at`.
     */
    async breakAt(places, program = "flow", folder = sources + path.sep) {
        const breakpoints = places
            .map((place) => (typeof place === "string" ? { at: place } : place))
            .map(({ at, ...rest }) => ({ line: at && line(at, program), ...rest }));
        return (await this.ask("setBreakpoints", { source: { path: `${folder}${program}.cs` }, breakpoints })).breakpoints;
    }

    /** Sends a request that lets the program run, and gives the next stop's event. */
    async run(command = this.threadId ? "continue" : "configurationDone") {
        await this.ask(command, { threadId: this.threadId });
        return this.stopped();
    }

    async stopped() {
        const stop = await this.take("stopped");
        this.threadId = stop.threadId;
        this.frames = (await this.ask("stackTrace", { threadId: stop.threadId })).stackFrames;
        return stop;
    }

    /**
     * Runs or steps, and expects to stop at the line with that comment.
     * @param {string} comment
     * @param {string} [command]
     */
    async reach(comment, command, program = "flow") {
        const stop = await this.run(command);
        assert.equal(this.frames[0].line, line(comment, program), `${command} to "${comment}", in ${this.frames[0].name}`);
        return stop;
    }

    /** Runs to the end, with no other stop. */
    async finish(exitCode = 0, command = this.threadId ? "continue" : "configurationDone") {
        await this.ask(command, { threadId: this.threadId });
        assert.deepEqual(await this.take("exited", "stopped"), { exitCode }, this.output.stderr);
    }

    /** @param {string} expression */
    evaluate(expression, frame = 0) {
        return this.ask("evaluate", { expression, frameId: this.frames[frame].id, context: "watch" });
    }

    /** @param {string} expression */
    async value(expression, frame = 0) {
        return (await this.evaluate(expression, frame)).result;
    }

    async scope(frame = 0) {
        return (await this.ask("scopes", { frameId: this.frames[frame].id })).scopes[0];
    }

    /**
     * @param {{variablesReference: number}} parent
     * @param {object} [page]
     * @returns {Promise<Record<string, any>>} By name.
     */
    async children({ variablesReference }, page = {}) {
        const { variables } = await this.ask("variables", { variablesReference, ...page });
        return Object.fromEntries(variables.map((/** @type {any} */ each) => [each.name, each]));
    }

    /**
     * @param {{variablesReference: number}} parent
     * @param {object} [page]
     */
    async texts(parent, page) {
        const children = Object.values(await this.children(parent, page));
        return Object.fromEntries(children.map(({ name, value }) => [name, value]));
    }

    async locals(frame = 0) {
        const texts = await this.texts(await this.scope(frame));
        delete texts["Static members"];
        return texts;
    }
}

/** @param {string} scenario */
export function launchSettings(scenario) {
    const [program, ...args] = scenario.split(" ");
    return {
        program: path.resolve(programs, `${program}.dll`),
        args,
        runtimeExecutable: process.env.CLIVM && clivm, // an emulated clivm cannot start itself
        runtimeArgs,
        evaluationTimeout: PATIENCE_MILLISECONDS,
    };
}

/**
 * Starts a scenario without the debugger. `printed` waits for a line of its output.
 * @param {TestContext} test
 * @param {string} scenario
 * @param {string[]} [options]
 * @param {Record<string, string>} [variables]
 */
export function startProgram(test, scenario, options = [], variables = {}) {
    const { program, args } = launchSettings(scenario);
    const child = spawn(clivm, [...runtimeArgs, ...options, program, ...args], { env: { ...process.env, ...variables } });
    test.after(() => child.kill("SIGKILL"));
    let output = "";
    child.stdout.on("data", (data) => (output += data));
    const printed = async (/** @type {string} */ text) => {
        while (!output.includes(text)) await inTime(once(child.stdout, "data"), text);
    };
    return { pid: child.pid, printed, exited: once(child, "exit") };
}
