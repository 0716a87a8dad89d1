// Showing and setting values, and evaluating expressions.
import assert from "node:assert/strict";
import test from "node:test";

import { Session } from "./session.mjs";

/**
 * @param {import("node:test").TestContext} t
 * @param {string} scenario
 * @param {object} [settings]
 */
async function stopIn(t, scenario, settings) {
    const s = await Session.launch(t, scenario, settings);
    await s.run();
    return s;
}

test("values show as C# has them [quick]", async (t) => {
    const s = await stopIn(t, "debug/values Show");
    const { evens, ...locals } = await s.locals();
    assert.match(evens, /^\{System\.Linq/);
    assert.deepEqual(locals, {
        Limit: "12", Both: "Read | Write", number: "-42", big: "18446744073709551615", real: "0.1", huge: "1E+21", single: "1.1",
        price: "-1234.50", letter: "10 '\\n'", truth: "true", text: '"say \\"héllo\\"\\t😀"', nothing: "null", some: "5", none: "null",
        boxed: "7", access: "Read | Run", point: "{Shop.Tests.Point}", shape: "{Shop.Tests.Circle}",
        item: "{Item { Name = tea, Price = 2.5 }}", pair: '(1, "a")', account: "Ada has 0x000000ff {sic}", mirror: "{Shop.Tests.Mirror}",
        grid: "{int[2, 2]}", jagged: "{int[2][]}", span: '"System.Span<Int32>[2]"', alias: "3", many: "Count = 100000", stock: "Count = 2",
    });
    const variables = await s.children(await s.scope());
    assert.deepEqual(["some", "boxed", "shape", "pair", "stock"].map((name) => variables[name].type), [
        "int?", "object {long}", "Shop.Tests.Shape {Shop.Tests.Circle}", "(int, string)", "System.Collections.Generic.Dictionary<string, Shop.Tests.Item>"]);
    assert.deepEqual([await s.value("number,h"), await s.value("text[4],nq"), await s.value("item,raw")], ["0xffffffd6", '"', "{Shop.Tests.Item}"]);
});

test("objects open into members, proxies and pages [quick]", async (t) => {
    const s = await stopIn(t, "debug/values Show");
    const { shape, account, grid, span, many, stock, evens, pair } = await s.children(await s.scope());
    assert.deepEqual(await s.texts(shape), {
        Broken: "<System.InvalidOperationException was thrown: no value>", Kind: '"circle"', Radius: "2", "Shop.Tests.IShape.Area": "1.5", "Static members": "" });
    const { Radius, "Static members": statics } = await s.children(shape);
    assert.equal(await s.value(Radius.evaluateName), "2");
    assert.deepEqual(await s.texts(statics), { Made: "7", Tau: "6.28" });
    assert.deepEqual(await s.texts(account), { Holder: '"ADA"', "Raw View": "" });
    assert.deepEqual(await s.texts((await s.children(account))["Raw View"]), { Balance: "255", Owner: '"Ada"' });
    assert.deepEqual(await s.texts(grid), { "[0, 0]": "1", "[0, 1]": "2", "[1, 0]": "3", "[1, 1]": "4" });
    assert.deepEqual(await s.texts(pair), { Id: "1", Item2: '"a"' });
    assert.deepEqual(await s.texts(span), { "[0]": "6", "[1]": "7" });
    assert.deepEqual(await s.texts(stock), { '["tea"]': "{Item { Name = tea, Price = 2.5 }}", '["jam"]': "null", "Raw View": "" });
    assert.deepEqual(await s.texts((await s.children(evens))["Results View"]), { "[0]": "0", "[1]": "2", "[2]": "4" });

    assert.equal(many.indexedVariables, 100_000);
    assert.deepEqual(await s.texts(many, { filter: "indexed", start: 99_998, count: 100 }), { "[99998]": "99998", "[99999]": "99999" });
    assert.deepEqual(await s.texts(many, { filter: "named" }), { "Raw View": "" });
    const ranges = await s.children(many); // for a client that does not page
    assert.equal(Object.keys(ranges).length, 101);
    assert.equal((await s.children(ranges["[5000..5999]"]))["[5001]"].evaluateName, "many[5001]");
});

test("variables can be set, and stay right across a collection [quick]", async (t) => {
    const s = await stopIn(t, "debug/values Show");
    const scope = await s.scope();
    const { point, shape, span, many, stock } = await s.children(scope);
    const set = async (/** @type {any} */ { variablesReference }, /** @type {string} */ name, /** @type {string} */ value) =>
        (await s.ask("setVariable", { variablesReference, name, value })).value;
    await s.value("GC.Collect(2, GCCollectionMode.Forced, true, true)");
    assert.deepEqual([
        await set(scope, "number", "number + 2"), await set(scope, "text", '"a" + Limit'), await set(scope, "some", "null"),
        await set(scope, "boxed", "1.5m"), await set(scope, "alias", "9"), await set(point, "X", "8"), await set(shape, "Radius", "3"),
        await set(span, "[0]", "-1"), await set(many, "[2]", "22"), await set(stock, '["jam"]', 'new Item("jam", 1)'),
    ], ["-40", '"a12"', "null", "1.5", "9", "8", "3", "-1", "22", "{Item { Name = jam, Price = 1 }}"]);
    assert.equal((await s.texts(many, { filter: "indexed", start: 2, count: 1 }))["[2]"], "22");
    await s.ask("setExpression", { expression: "Circle.Made", value: "70", frameId: s.frames[0].id });
    await s.value("point.Move(Circle.Made++)");
    await assert.rejects(set(scope, "number", '"x"'), /convert string to int/);
    await assert.rejects(set(scope, "Limit", "1"), /cannot be assigned/);
    await assert.rejects(set(shape, "Kind", '"x"'), /read-only/);
    await assert.rejects(set((await s.children(stock))['["tea"]'], "Value", "null"), /copy/);
    await s.finish();
    assert.equal(s.output.stdout, "-40 a12  1.5 78 3 9 -1 22 jam 71\n");
});

test("hoisted and captured variables have their own names", async (t) => {
    const s = await stopIn(t, "debug/values Captured");
    assert.deepEqual(await s.locals(), { this: "{Shop.Tests.Counter}", hoisted: "6", step: "3", own: "9" });
    assert.deepEqual(await s.locals(1), { this: "{Shop.Tests.Counter}", tag: '"tag"', hoisted: "6", step: "3", add: "{Method = Run.<lambda>}" });
    assert.equal(s.frames[1].name, "Shop.Tests.Counter.Run<string>");
    assert.equal(await s.value("typeof(T).Name + total + this.total", 1), '"String1111"');
    await s.value("hoisted = 100");
    await s.finish();
    assert.equal(s.output.stdout, "tag 20 100\n");
});

for (const scenario of ["debug/values Expressions", "debug/random"]) {
    test(`expressions have the values and types that the compiler gives them: ${scenario} [quick]`, async (t) => {
        const s = await stopIn(t, scenario);
        const texts = s.output.stdout.trimEnd().split("\n");
        assert.ok(texts.length > 50);
        const faults = [];
        for (const [index, text] of texts.entries()) {
            const outcome = await s.value(`Cases.Check(${index}, ${text}),nq`).catch((error) => error.message);
            if (outcome !== "same") faults.push(`${text}: ${outcome}`);
        }
        assert.deepEqual(faults, []);
    });
}

test("a wrong expression gets its reason, and a mangled one does no harm", async (t) => {
    const s = await stopIn(t, "debug/values Expressions");
    /** @type {[string, RegExp][]} */
    const cases = [
        ["missing", /'missing' does not exist/], ["s.Missing", /string has no field or property Missing/], ["s.Missing()", /no method Missing/],
        ["Which(1, 2)", /No overload of Which takes \(int, int\)/], ["n +", /expected an expression/], ["n n", /'n' was not expected/],
        ['"open', /closing quote/], ["1 / (n - 7)", /DivideByZero/], ["numbers[3]", /IndexOutOfRange/], ["none.Length", /NullReference/],
        ['ages["bob"]', /KeyNotFoundException was thrown: .*bob/], ["(long)boxed", /cast int to long/], ["s - 1", /- cannot be applied/],
        ["list.Where(x => true)", /Lambda expressions/], ["Circle", /is a type/], ["(".repeat(5000), /too deeply/], ["1" + "+1".repeat(5000), /too long/],
    ];
    for (const [text, message] of cases) await assert.rejects(s.value(text), message, text);
    assert.equal(await s.value("shape.Radius + word.Length"), "6"); // by their run-time types

    const words = s.output.stdout.trimEnd().split("\n").map((text) => text.match(/\w+|\S/g) ?? []);
    let seed = 22;
    const pick = (/** @type {any[]} */ list) => list[(seed = (seed * 48271) % 2147483647) % list.length];
    for (let turn = 0; turn < 3000; turn++) {
        const text = [...pick(words)];
        text.splice(pick([...text.keys()]), pick([0, 1, 1, 2]), ...pick([[], [pick(pick(words))]]));
        await s.value(text.join(" ")).catch((error) => assert.doesNotMatch(error.message, /has ended/, text.join(" ")));
    }
    await s.finish();
});

test("an evaluation that blocks or never ends is aborted, and the program goes on [quick]", async (t) => {
    const s = await stopIn(t, "debug/values Hazards", { evaluationTimeout: 500 });
    for (const text of ["Spin()", "Take(gate)", "never.Result", "Thread.Sleep(-1)", "pipe.ReadByte()"]) await assert.rejects(s.value(text), /timed out.*was aborted/, text);
    await assert.rejects(s.value("Recurse(0)"), /overflowed the stack|timed out/);
    assert.equal(await s.value("Take(own)"), "1"); // the stopped thread has that lock
    await s.finish();
    assert.equal(s.output.stdout, "1 3\n");
});

test("a static constructor that blocks is left to finish later", async (t) => {
    const s = await stopIn(t, "debug/values Stuck", { evaluationTimeout: 100 });
    await assert.rejects(s.value("Slow.Value"), /cannot be aborted/);
    assert.equal(await s.value("local"), "5");
    await s.value("mayOpen = true");
    await s.finish();
    assert.equal(s.output.stdout, "14\n");
});
