// What a method holds across an await comes back: variables of every kind, the evaluation stack, and its place in loops.
using System;
using System.Collections.Generic;
using System.Numerics;
using System.Runtime.CompilerServices;
using System.Runtime.Intrinsics;
using System.Threading.Tasks;

static class Program
{
    record struct Mixed(byte Small, string Text, double Real, object Other, long Wide);
    enum Colour : byte { Red = 1, Blue = 200 }

    struct Counter
    {
        public int Count;
        public async Task<int> Next() { await Later(0); return ++Count; }
    }

    class Cell { public int Number; public Mixed Value; public static long Total; }

    static bool suspends;

    static async Task<T> Later<T>(T value)
    {
        if (suspends)
        {
            await Task.Yield();
            GC.Collect(0);
        }
        return value;
    }

    static async ValueTask<T> Soon<T>(T value) => await Later(value).ConfigureAwait(false);

    static string Fresh(int n) => new('x', n);

    static async Task<string> Variables(sbyte a, ushort b, float c, Mixed d, decimal e, int? f, Colour g, nint h)
    {
        var vector = Vector256.Create(1L, 2, 3, 4);
        var matrix = Matrix4x4.CreateScale(c);
        string text = Fresh(3);
        await Later(0);
        a++;
        d.Text += text;
        await Soon("");
        text += await Later(text);
        return $"{a} {b} {c} {d} {e} {f} {g} {h} {vector} {matrix.M22} {text}";
    }

    static string Join(object a, long b, float c, Mixed d, Colour e, bool f, Type g, string h) => $"{a} {b} {c} {d} {e} {f} {g} {h}";

    static async Task Stack(int n, float x, double[] reals)
    {
        Console.WriteLine(n * 3 + await Later(4) * await Soon(5));
        Console.WriteLine(Join(n, (long)n << 40, x * x, new Mixed(1, Fresh(2), 2.5, null, -1), Colour.Blue, n > 2,
                               typeof(Cell), await Later(Fresh(1))));
        Console.WriteLine(Join(await Later<object>(null), await Soon(7L), await Later(0.1f), await Soon(new Mixed(9, Fresh(4), 1, 2, 3)),
                               await Later(Colour.Red), await Later(true), await Later(typeof(int)), "last"));
        Console.WriteLine(reals[1] + x - (n > 2 ? await Later(1.5) : await Soon(2.5)) / reals.Length);
        var cell = new Cell { Number = await Later(8), Value = await Later(new Mixed { Text = Fresh(5) }) };
        cell.Number += await Soon(1);
        reals[await Later(0)] += await Later(0.25);
        Cell.Total = Cell.Total + (uint)n + await Later(1L);
        Console.WriteLine($"{cell.Number} {cell.Value.Text} {reals[0]} {Cell.Total} {await Later(n)}");
        Console.WriteLine(string.Join(",", new List<int> { await Later(1), await Soon(2), n }));
        Console.WriteLine((Fresh(0) is { Length: > 0 } some ? some : null) ?? await Later("none"));
    }

    static async Task<long> Loops(int rounds)
    {
        long sum = 0;
        for (int i = 0; i < rounds; i++)
        {
            for (int j = 0; j < i; j++)
            {
                if (j % 3 == 1)
                    continue;
                sum = sum * 3 + await Later(i ^ j);
                if (sum % 7 == 0)
                    break;
            }
            switch (i % 3)
            {
                case 0: await Soon(0); goto case 2;
                case 1: sum -= await Soon(i); break;
                case 2: sum ^= i; break;
            }
        }
        return sum;
    }

    // Each loop runs long enough for on-stack replacement: before the first await, and after it.
    static async Task<long> LongLoops(string text)
    {
        long sum = 0;
        for (int i = 0; i < 3_000_000; i++)
        {
            sum += i % 5;
            if (i == 2_900_000)
                sum += await Later(text.Length);
        }
        await Later(0);
        for (int i = 0; i < 3_000_000; i++)
            sum += i % 1_000_000 == 999_999 ? await Soon(i) : i & text.Length;
        return sum;
    }

    static async IAsyncEnumerable<string> Sequence(int count)
    {
        for (int i = 1; i <= count; i++)
            yield return await Soon(Fresh(i));
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static async Task<int> Deep(int depth) => depth == 0 ? await Later(0) : 1 + await Deep(depth - 1);

    static async Task Main()
    {
        foreach (bool mode in new[] { false, true })
        {
            suspends = mode;
            Console.WriteLine(await Variables(-5, 60000, 1.5f, new Mixed(7, Fresh(1), 0.5, 'c', 1L << 50), 1.25m, 3, Colour.Blue, -9));
            await Stack(3, 0.1f, [1, 2]);
            Console.WriteLine($"{await Loops(12)} {await LongLoops(Fresh(6))} {await Deep(500)}");
            var counter = new Counter { Count = 4 };
            Console.WriteLine($"{await counter.Next()} {counter.Count}");
            await foreach (string item in Sequence(3))
                Console.WriteLine(item);
        }
    }
}
