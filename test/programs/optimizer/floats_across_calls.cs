// Floats that live across calls keep their values, whatever the callee does with the registers and however it leaves.
using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Intrinsics;

static unsafe class Program
{
    const MethodImplOptions Optimized = MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization;

    [DllImport("libc")] static extern void qsort(int* items, nuint count, nuint size, delegate* unmanaged<int*, int*, int> compare);

    [MethodImpl(Optimized)] static double Id(double value) => value;

    // Holds more floats across each call than any target has callee-saved registers.
    [MethodImpl(Optimized)]
    static double Hold(double seed, Action action)
    {
        double a = Id(seed + 1), b = Id(seed + 2), c = Id(seed + 3), d = Id(seed + 4), e = Id(seed + 5);
        float f = (float)Id(seed + 6), g = (float)Id(seed + 7), h = (float)Id(seed + 8), i = (float)Id(seed + 9);
        var vector = Vector128.Create(Id(seed + 10), Id(seed + 11));
        for (int round = 0; round < 2; round++)
        {
            action();
            (a, b, c, d, e, f, g, h, i) = (a + b, b + c, c + d, d + e, e + f, f + g, g + h, h + i, i * 2);
            vector += vector;
        }
        return a + 3 * b + 5 * c + 7 * d + 11 * e + 13 * f + 17 * g + 19 * h + 23 * i + 29 * vector[0] + 31 * vector[1];
    }

    // These save one, two and three floats beside different numbers of integers.
    [MethodImpl(Optimized)]
    static double HoldOne(double a, Action action)
    {
        action();
        return Id(a) + a;
    }

    [MethodImpl(Optimized)]
    static double HoldTwo(double a, double b, long n, Action action)
    {
        action();
        return Id(a) + Id(b) + a * b + n;
    }

    [MethodImpl(Optimized)]
    static double HoldThree(double a, double b, double c, long m, long n, Action action)
    {
        action();
        return Id(a) + Id(b) + Id(c) + a * b * c + m * n;
    }

    static void Within(Action action) =>
        Hold(1000, () => HoldOne(7, () => HoldTwo(8, 9, 10, () => HoldThree(11, 12, 13, 14, 15, action))));

    [MethodImpl(Optimized)]
    static void Catch(Action action)
    {
        try { action(); }
        catch (Exception) { }
    }

    [MethodImpl(Optimized)]
    static void Filter(Action action, Action filter)
    {
        try { action(); }
        catch (Exception) when (Hold(2000, filter) > 0) { }
    }

    [MethodImpl(Optimized)]
    static void Finally(Action action)
    {
        try { action(); }
        finally { Hold(3000, () => { }); }
    }

    [UnmanagedCallersOnly]
    static int Compare(int* a, int* b)
    {
        Catch(() => Within(Throw));
        return *a - *b;
    }

    static void Sort()
    {
        int* items = stackalloc int[] { 3, 1, 2 };
        qsort(items, 3, sizeof(int), &Compare);
    }

    static void Throw() => throw new InvalidOperationException();

    static int[] none;

    static class Failing
    {
        static Failing() => Within(Throw);
        public static void Touch() { }
    }

    static void Show(string name, Action action) =>
        Console.WriteLine($"{name}: {Hold(0.5, action)} {HoldOne(1.5, action)} {HoldTwo(2.5, 3.5, 4, action)} {HoldThree(4.5, 5.5, 6.5, 7, 8, action)}");

    static void Main()
    {
        Show("return", () => Within(() => { }));
        Show("collection", () => Within(() => GC.Collect(0)));
        Show("throw", () => Catch(() => Within(Throw)));
        Show("fault", () => Catch(() => Within(() => none[0] = 1)));
        Show("failed check", () => Catch(() => Within(() => (new int[(int)Id(1)])[1] = 1)));
        Show("finally", () => Catch(() => Within(() => Finally(() => Within(Throw)))));
        Show("filter", () => Filter(() => Within(Throw), () => { }));
        Show("filter that throws", () => Catch(() => Filter(() => Within(Throw), Throw)));
        Show("static constructor", () => Catch(() => Within(() => Failing.Touch())));
        Show("reflection", () => Catch(() => new Action(() => Within(Throw)).DynamicInvoke()));
        Show("callback", () => Within(Sort));
    }
}
