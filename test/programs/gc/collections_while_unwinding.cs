// Collections in filters, in finally blocks and in first-chance handlers leave the waiting frames' values intact.
using System;
using System.Runtime.CompilerServices;

static class Program
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static string Fresh(string text) => new string(text.AsSpan());

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Churn(long seed)
    {
        for (int i = 0; i < 100; i++)
            GC.KeepAlive(new byte[100]);
        GC.Collect();
        return seed * 0x1001 + 1;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static string Thrower(int depth)
    {
        string mine = Fresh("depth " + depth);
        try
        {
            return depth == 0 ? throw new InvalidOperationException(Fresh("thrown")) : mine + Thrower(depth - 1);
        }
        finally
        {
            Churn(depth);
            Console.WriteLine("finally: " + mine);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static bool ThrowsInFilter() => Thrower(0) != null;

    // The call has references waiting on the evaluation stack, and the filters have integers waiting on theirs.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static string Filtered(int depth)
    {
        string mine = Fresh("filtered " + depth);
        try
        {
            return string.Concat(Fresh("a"), Fresh("b"), Fresh("c"), depth == 0 ? Thrower(2) : Filtered(depth - 1));
        }
        catch (Exception) when (Churn(1) + (Churn(2) + (Churn(3) + Churn(4))) == 0)
        {
            return "wrong";
        }
        catch (Exception) when (depth == 1 && ThrowsInFilter())
        {
            return "wrong";
        }
        catch (Exception e) when (depth == 2 && Fresh(e.Message) + Churn(0) == "thrown1")
        {
            Churn(0);
            return $"{mine} caught {e.Message}";
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Faults(string[] texts)
    {
        try
        {
            return texts[0].Length + texts[1].Length;
        }
        catch (NullReferenceException) when (Churn(0) == 1)
        {
            return -texts[0].Length;
        }
    }

    static void Main()
    {
        AppDomain.CurrentDomain.FirstChanceException += (_, _) => Churn(0);
        string first = Fresh("first"), second = Fresh("second");
        Console.WriteLine(string.Join(", ", Fresh("before"), Filtered(3), Fresh("after")));
        Console.WriteLine($"{Faults([Fresh("four"), null])} {first} {second}");
    }
}
