// Methods with catch blocks and filters are inlined: the callers' values survive a catch, and traces end where they should.
using System;
using System.Diagnostics;
using System.Linq;
using System.Runtime.CompilerServices;

record struct Wide(long A, string B, double C);

static class Program
{
    const MethodImplOptions Inline = MethodImplOptions.AggressiveInlining, Apart = MethodImplOptions.NoInlining;
    static long trace;
    static string seen;

    static bool Note(long value)
    {
        trace = trace * 31 + value;
        return true;
    }

    static string Names(StackTrace stack, int count = 9) =>
        string.Join("<", stack.GetFrames().Select(frame => frame.GetMethod().Name).Take(count));

    [MethodImpl(Apart)]
    static int Fail(int when)
    {
        if (when == 0) throw new FormatException();
        if (when == 1) throw new OverflowException();
        return when;
    }

    [MethodImpl(Inline)]
    static int Divide(int a, int b)
    {
        try { a++; return a / b; }
        catch (DivideByZeroException) { GC.Collect(0); return -a; }
    }

    [MethodImpl(Inline)]
    static Wide Filtered(Wide wide, int when, ref int tries)
    {
        try { wide.A += Fail(when); }
        catch (Exception e) when (++tries > 0 && e is FormatException) { wide.B += "!"; }
        finally { wide.C *= 2; }
        return wide;
    }

    [MethodImpl(Inline)]
    static int InHandler(int when)
    {
        try { return Fail(when); }
        finally { try { Note(Fail(when + 1)); } finally { Note(when); } }
    }

    [MethodImpl(Apart)]
    static string Show(params object[] parts) => string.Join(" ", parts);

    static string Join(string a, ref long b, double c, Wide d, int e) => Show(a, b++, c, d.A, d.B, d.C, e);

    // Every kind of value waits on the evaluation stack while the callee catches.
    [MethodImpl(Apart)]
    static string Waiting(long[] cells, int i) =>
        Join(new string('x', i % 3), ref cells[i % 2], i * 0.5, new Wide(i, "w" + i, 1), Divide(i, i % 50));

    [MethodImpl(Apart)]
    static string Looping(int first)
    {
        var wide = new Wide(first, "", 1);
        int tries = 0, sum = 0;
        for (int i = first; i < first + 4; i++)
        {
            try { sum += Divide(sum, i % 41) + (int)(wide = Filtered(wide, i % 37, ref tries)).A + InHandler(i % 43); }
            catch (SystemException e) { sum -= e.GetType().Name.Length; }
        }
        return Show(wide.A, wide.B, wide.C, tries, sum);
    }

    // ---- Traces ----

    [MethodImpl(Inline)]
    static void Catches(int when)
    {
        try { Fail(when); }
        catch (FormatException e) { seen = Names(new StackTrace(e)); }
    }

    [MethodImpl(Inline)]
    static void Rethrows(int when)
    {
        try { Fail(when); }
        catch (FormatException) { Note(1); throw; }
    }

    [MethodImpl(Apart)]
    static bool Look(Exception e) => (seen = Names(new StackTrace(e)) + " at " + Names(new StackTrace(), 2)) != null;

    [MethodImpl(Inline)]
    static void Looks(int when)
    {
        try { Fail(when); }
        catch (Exception e) when (Look(e)) { }
    }

    [MethodImpl(Apart)]
    static string Traces(int when)
    {
        seen = null;
        Catches(when);
        string first = seen;
        try { Rethrows(when); }
        catch (Exception e) { first += " " + Names(new StackTrace(e)); }
        Looks(when);
        return first + " " + seen;
    }

    // ---- Catch blocks that first run once their callers have been optimized without them ----

    static int Late(int[] items, int index)
    {
        try { return items[index]; }
        catch (IndexOutOfRangeException e) { return Names(new StackTrace(e)).EndsWith("Late") ? index : -1; }
    }

    static int LateFilter(int when, int limit)
    {
        try { return Fail(when); }
        catch (Exception e) when (limit++ > 0) { if (e is OverflowException) throw; return limit; }
        finally { Note(limit); }
    }

    [MethodImpl(Apart)]
    static string LateCallers(int[] items, int from, string text)
    {
        long sum = 0;
        for (int i = 0; i < 3; i++) sum = sum * 7 + text.Length + Late(items, from + i) + LateFilter(9 - from - i, i);
        return text + sum;
    }

    [MethodImpl(Apart)]
    static long OwnLoop(int[] items, int count)
    {
        long sum = 0;
        for (int i = 0; i < count; i++)
        {
            try { sum += 1000 / items[i % items.Length]; }
            catch (DivideByZeroException) { sum = -sum + i; }
        }
        return sum;
    }

    static void Main()
    {
        long[] cells = { 1, 2 };
        for (int i = 0; i < 3000; i++)
        {
            string waiting = Waiting(cells, i), looping = Looping(i), traces = Traces(i % 500 == 0 ? 0 : 2);
            Note(waiting.Length + looping.Length);
            if (i % 500 == 0) Console.WriteLine(Show(waiting, "|", looping, "|", traces, "|", trace));
        }
        int[] items = { 1, 2, 3, 4, 5, 6 };
        for (int i = 0; i < 30000; i++) Note(LateCallers(items, i & 3, "a").Length + OwnLoop(items, 4));
        items[2] = 0;
        for (int i = 0; i < 200; i++)
        {
            string result;
            try { result = LateCallers(items, 4 + i % 5 + i % 5 / 4, "b"); }
            catch (Exception e) { result = Names(new StackTrace(e)); }
            Note(result.Length + OwnLoop(items, i));
            if (i < 5 || i >= 195) Console.WriteLine(Show(result, trace));
        }
    }
}
