// Long loops in catch and finally blocks and in synchronized methods are taken over by optimized code.
using System;
using System.Diagnostics;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Threading;

record struct Wide(long A, string B, double C);

class Program
{
    const int Long = 100_000;
    const MethodImplOptions Apart = MethodImplOptions.NoInlining;

    [MethodImpl(Apart)]
    static void Fail() => throw new FormatException();

    [MethodImpl(Apart)]
    static string InCatch(int way, string text)
    {
        var wide = new Wide(1, text, 0);
        long sum = 0;
        try
        {
            try { Fail(); }
            catch (FormatException e)
            {
                for (int i = 0; i < Long; i++)
                {
                    sum += i ^ way;
                    wide.C += text.Length;
                    if (i % 30000 == 0) { wide.B += i; GC.Collect(); }
                }
                if (way == 0) return $"returned {sum} {wide} {e.GetType().Name}";
                if (way == 1) goto skipped;
                if (way == 2) throw;
            }
            catch (OverflowException) { return "a sibling caught it"; }
            sum++;
        skipped:
            sum *= 2;
        }
        catch (Exception e) { text = string.Join("<", new StackTrace(e).GetFrames().Select(f => f.GetMethod().Name)); }
        finally { sum += 5; }
        return $"{text} {sum} {wide}";
    }

    [MethodImpl(Apart)]
    static string InFinally()
    {
        string log = "";
        int runs = 0;
        for (int way = 0; way < 5; way++)
        {
            long sum = way;
            try
            {
                try
                {
                    if (way == 0) continue;
                    if (way == 2) Fail();
                    if (way == 4) break;
                    log += " body";
                }
                finally
                {
                    for (int i = 0; i < Long; i++) sum += i % 7 + runs;
                    log += $" {++runs}:{sum}";
                }
                log += " after";
            }
            catch (FormatException) { log += " caught " + sum; }
        }
        return log;
    }

    // The filter runs before the inner finally block, and each sees what the other code has stored.
    [MethodImpl(Apart)]
    static string ThrownFromLoop(int[] items)
    {
        int turns = 0, mark = 0;
        string log = "";
        try
        {
            try { Fail(); }
            catch (FormatException)
            {
                try { for (;;) log = items[turns++ / Long] == 0 ? log : "?"; }
                finally { log += $"finally {mark}"; }
            }
            catch (IndexOutOfRangeException) { log = "a sibling caught it"; }
        }
        catch (IndexOutOfRangeException) when ((mark = turns) > 0) { log += $" caught {turns}"; }
        return log;
    }

    [MethodImpl(Apart)]
    static long Nested()
    {
        long sum = 0;
        try { Fail(); }
        catch (FormatException)
        {
            for (int round = 0; round < 3; round++)
            {
                try
                {
                    try { if (round == 1) throw; }
                    finally { for (int i = 0; i < Long; i++) sum += i & round; }
                    for (int i = 0; i < Long; i++) sum += i % 3;
                    if (round == 2) throw;
                }
                catch (FormatException)
                {
                    for (int i = 0; i < Long; i++) sum ^= i * round;
                    if (round == 2) return sum;
                }
            }
        }
        return -1;
    }

    [MethodImpl(Apart | MethodImplOptions.Synchronized)]
    Wide Locked()
    {
        var wide = new Wide(0, "", 0);
        for (int i = 0; i < Long; i++) wide.A += i == Long - 1 && Monitor.IsEntered(this) ? 1000 * Long : 1;
        return wide with { B = Monitor.IsEntered(this).ToString() };
    }

    [MethodImpl(Apart | MethodImplOptions.Synchronized)]
    static int LockedAndThrowing(int[] items)
    {
        for (int i = 0; ; i++) items[i / Long] += Monitor.IsEntered(typeof(Program)) ? 1 : 0;
    }

    static void Main()
    {
        for (int way = 0; way < 4; way++) Console.WriteLine(InCatch(way, "w" + way));
        Console.WriteLine(InFinally());
        Console.WriteLine(ThrownFromLoop(new int[1]));
        Console.WriteLine(Nested());
        var program = new Program();
        Console.WriteLine($"{program.Locked()} {Monitor.IsEntered(program)}");
        var items = new int[1];
        try { LockedAndThrowing(items); }
        catch (IndexOutOfRangeException) { Console.WriteLine($"{items[0]} {Monitor.IsEntered(typeof(Program))}"); }
    }
}
