// Spends its time, or allocates, in known proportions. With `wait`, it has two threads and waits for a line of input.
using System;
using System.Collections.Generic;
using System.Reflection.Emit;
using System.Threading;

static class Profiled
{
    static object sink;

    // Both are inlined into the loop, so only the inlining tables can tell them apart.
    static ulong Thrice(ulong x) => Once(Once(Once(x)));

    static ulong Single(ulong x) => Once(x);

    static ulong Once(ulong x)
    {
        for (int i = 0; i < 100; i++)
            x = x * 6364136223846793005 + (x >> 7);
        return x;
    }

    static void SpendTime()
    {
        ulong x = 1;
        for (TimeSpan end = Environment.CpuUsage.TotalTime + TimeSpan.FromSeconds(4); Environment.CpuUsage.TotalTime < end;)
            for (int i = 0; i < 100_000; i++)
                x = Single(Thrice(x));
        sink = x;
    }

    static void Keep(List<Kept> kept) => kept.Add(new Kept());

    static void Churn() => sink = new Fleeting[125];

    static void Allocate()
    {
        var kept = new List<Kept>(1 << 19);
        for (int i = 0; i < 1 << 19; i++)
        {
            Keep(kept);
            Churn();
        }
        GC.Collect();
        sink = new object();
        GC.KeepAlive(kept);
    }

    static void RunOddName()
    {
        var method = new DynamicMethod("</script><img src=x>;\n", typeof(object), []);
        method.GetILGenerator().Emit(OpCodes.Ldc_I4, 1 << 20);
        method.GetILGenerator().Emit(OpCodes.Newarr, typeof(byte));
        method.GetILGenerator().Emit(OpCodes.Ret);
        sink = method.CreateDelegate<Func<object>>()();
    }

    static void Spin(ManualResetEventSlim started)
    {
        started.Set();
        for (;;)
            Volatile.Read(ref sink);
    }

    static void Wait()
    {
        var started = new ManualResetEventSlim();
        new Thread(() => Spin(started)) { Name = "spinner", IsBackground = true }.Start();
        started.Wait();
        Console.WriteLine("waiting");
        Console.WriteLine($"read {Console.ReadLine()}");
    }

    static void Main(string[] args)
    {
        Action run = args[0] switch { "time" => SpendTime, "memory" => Allocate, "name" => RunOddName, _ => Wait };
        run();
    }
}

class Kept
{
    public long A = 1, B = 2, C = 3, D = 4, E = 5, F = 6, G = 7;
}

struct Fleeting
{
    public long Value { get; set; }
}
