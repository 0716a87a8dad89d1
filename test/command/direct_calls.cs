// Calls that a collection has linked, whose callee is then optimized again, or pitched while its caller runs.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;

static class DirectCalls
{
    static long calls;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Rare(int number) => number * 3;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Callee(int number)
    {
        calls++;
        return number < 0 ? Rare(number) + Rare(1) : number + 1;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Caller(int number, Action between)
    {
        int first = Callee(number);
        between();
        return first + Callee(number);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Nothing() { }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void RunOutOfMemory()
    {
        var heap = new List<byte[]>();
        try
        {
            while (true)
                heap.Add(new byte[100_000]);
        }
        catch (OutOfMemoryException)
        {
            heap.Clear();
        }
    }

    [MethodImpl(MethodImplOptions.NoOptimization)]
    static long Repeat(int count, int number, Action between)
    {
        long sum = 0;
        for (int i = 0; i < count; i++)
            sum += Caller(number, between);
        return sum;
    }

    [MethodImpl(MethodImplOptions.NoOptimization)]
    static void Main(string[] args)
    {
        Action nothing = Nothing, pitch = RunOutOfMemory;
        long sum = Repeat(10, 1, nothing);
        for (int i = 0; i < 10; i++)
            GC.Collect();
        sum += args[0] == "change" ? Repeat(100000, -2, nothing) : Repeat(3, 2, pitch);
        Console.WriteLine(sum + " " + calls);
    }
}
