// Each method first runs one way for long enough to be optimized for it, and then goes another way, with a kind of state
// that the baseline code must take over.
using System;
using System.Collections;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Numerics;
using System.Runtime.CompilerServices;

abstract class Shape
{
    public abstract int Sides { get; }
    public virtual int Corners => Sides;
}

class Square : Shape { public override int Sides => 4; }
class Triangle : Shape { public override int Sides => 3; }
class Circle : Shape
{
    public override int Sides => 1;
    public override int Corners => 0;
}

sealed class Cell
{
    public byte Small;
    public long Number;
    public string Name;
    public Cell Next;
}

struct Pair
{
    public string Name;
    public double Weight;

    public Pair(int n, bool rare)
    {
        Weight = n / 4.0;
        Name = "usual";
        if (rare)
            Name = Deoptimization.Describe(n);
    }

    public void Grow(bool rare)
    {
        Weight += 1;
        if (rare)
            Name += Deoptimization.Describe((int)Weight);
    }
}

record struct Wide(long A, string B, long C, object D, long E);

static class Deoptimization
{
    static object kept;
    static int finallyCount;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static string Describe(int n)
    {
        GC.Collect();
        return $"<{n}>";
    }

    static int Inner(int a, bool rare) => rare ? Describe(a).Length : a + 1;
    static long Middle(long a, bool rare) => a * 3 + Inner((int)a, rare) * (a - 1);

    static object ValuesOnEveryStack(int n, bool rare) => 0.5 * n + 1.5f * (n + Middle(n, rare)) + (short)(n * 1000);

    static object UnallocatedObjects(int n, bool rare)
    {
        var second = new Cell { Number = n * 1000000007L, Name = "second" };
        var first = new Cell { Small = (byte)n, Next = second };
        Cell alias = second;
        if (rare)
        {
            kept = first;
            alias.Name += Describe(n);
            return $"{first.Small} {first.Next.Name} {first.Next.Number} {ReferenceEquals(((Cell)kept).Next, second)}";
        }
        return first.Small + second.Number;
    }

    static object UnallocatedArray(int n, bool rare)
    {
        int[] numbers = { n, n + 1, n + 2 };
        string[] names = { "a", "b" };
        numbers[n % 3] = -1;
        if (rare)
            return Describe(0) + string.Join(",", numbers) + string.Concat(names);
        return numbers[(n + 1) % 3] + names[0].Length;
    }

    static object PointersToVariables(int n, bool rare)
    {
        int x = n;
        var cell = new Cell();
        ref int toX = ref x;
        ref long toField = ref cell.Number;
        Span<int> span = new(ref x);
        if (rare)
        {
            Describe(n);
            x = 7;
            toX += 10;
            span[0] += 100;
            toField = x;
        }
        return toX + cell.Number;
    }

    static object Structs(int n, bool rare)
    {
        var pair = new Pair(n, rare);
        Pair copy = pair;
        pair.Grow(rare);
        return rare ? $"{pair.Name} {pair.Weight} {copy.Name} {copy.Weight}" : pair.Weight + copy.Weight;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static Wide ThroughMemory(Wide wide, bool rare)
    {
        wide.A++;
        if (rare)
            wide.B = Describe((int)wide.A);
        return wide;
    }

    static object LargeStruct(int n, bool rare) => ThroughMemory(new Wide(n, "b", 3, "d", 5), rare);

    static object Vectors(int n, bool rare)
    {
        Vector<int> lanes = new Vector<int>(n) + Vector<int>.Indices;
        if (rare)
            lanes *= Describe(n).Length;
        return lanes[1];
    }

    static object StackMemory(int n, bool rare)
    {
        Span<int> numbers = stackalloc int[n % 4 + 2];
        numbers[1] = n;
        if (rare)
            numbers[0] = Describe(n).Length;
        return numbers[0] + numbers[1];
    }

    static int Throwing(int n, bool rare)
    {
        try
        {
            if (rare)
                n = int.Parse(Describe(n));
            return n;
        }
        finally
        {
            finallyCount++;
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static object Handlers(int n, bool rare)
    {
        int before = finallyCount, step = 1;
        try
        {
            step = 2;
            return Throwing(n, rare) + step;
        }
        catch (FormatException e) when (finallyCount == before)
        {
            var names = new StackTrace(e).GetFrames().Select(frame => frame.GetMethod());
            return $"{step} {finallyCount - before} " +
                   string.Join(" ", names.Where(m => m.DeclaringType == typeof(Deoptimization)).Select(m => m.Name));
        }
    }

    static string Callers(bool rare) =>
        rare ? string.Join(" ", new StackTrace().GetFrames().Take(3).Select(frame => frame.GetMethod().Name)) : "";

    [MethodImpl(MethodImplOptions.NoInlining)]
    static object Trace(int n, bool rare) => Callers(rare) ?? "none";

    static readonly List<int> List = [1, 2, 3];
    static IEnumerable<int> source;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static object Enumerator(int n, bool rare)
    {
        int sum = 0;
        foreach (int item in source)
        {
            sum += item;
            if (rare && item == 2)
                sum += Describe(sum).Length;
        }
        return sum;
    }

    static object AnotherEnumerable(int n, bool rare)
    {
        source = rare ? new SortedSet<int> { 5, 4 } : List;
        return Enumerator(n, false);
    }

    static readonly Shape[] Shapes = [new Square(), new Triangle(), new Circle()];

    static object GrowingHierarchy(int n, bool rare)
    {
        Shape shape = Shapes[rare ? 2 : n & 1];
        return n + shape.Sides * 10 + shape.Corners;
    }

    static readonly Func<int, int>[] Functions = [n => n + 1, Math.Abs, n => Describe(n).Length];

    static object AnotherDelegate(int n, bool rare) => n + Functions[rare ? 2 : n & 1](-n);

    static readonly object[] Things = [List, "text", new int[2]];

    static object AnotherCast(int n, bool rare) => Things[rare ? 2 : n & 1] is ICollection collection ? collection.Count : -1;

    static object AnotherCase(int n, bool rare)
    {
        switch (rare ? 3 : n % 16 == 0 ? 1 : 0)
        {
            case 0: return n;
            case 1: return -n;
            case 2: return Describe(2);
            case 3: return Describe(3) + n;
            default: return Describe(4);
        }
    }

    // Each loop is taken over while it runs, and then left for one that has never run.
    static long Phases(int length)
    {
        long sum = 0;
        var pair = new Pair(4, false);
        ref long total = ref sum;
        for (int phase = 0; phase < 24; phase++)
        {
            for (int i = 0; i < length; i++)
            {
                switch (phase)
                {
                    case 0: total += i; break;
                    case 1: sum ^= Math.Max(i, 9); break;
                    case 2: pair.Grow(false); break;
                    case 3: sum += Shapes[i % 3].Corners; break;
                    default: total += Math.Min(phase, i) + (i == 1000 * phase ? Describe(i).Length : 0); break;
                }
            }
        }
        for (int i = 0; i < length; i++)
            sum += List[i % 3];
        return sum + (long)pair.Weight;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Run(Func<int, bool, object> test)
    {
        source = List;
        object usual = null;
        for (int i = 0; i < 30000; i++)
            usual = test(i, false);
        object first = test(41, true), last = null;
        for (int i = 0; i < 40; i++)
            last = test(i, true);
        Console.WriteLine($"{test.Method.Name}: {usual} | {first} | {last} | {test(5, false)}");
    }

    static void Main()
    {
        foreach (var test in new Func<int, bool, object>[]
                 {
                     ValuesOnEveryStack, UnallocatedObjects, UnallocatedArray, PointersToVariables, Structs, LargeStruct,
                     Vectors, StackMemory, Handlers, Trace, Enumerator, AnotherEnumerable, GrowingHierarchy,
                     AnotherDelegate, AnotherCast, AnotherCase,
                 })
            Run(test);
        Console.WriteLine($"Phases: {Phases(50000)}");
    }
}
