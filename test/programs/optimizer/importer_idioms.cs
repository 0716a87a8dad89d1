// Idioms that the importer folds or rearranges must keep their meaning: promised boxes, type tests, structs that wait
// on the stack while their variable changes, both copies of a finally block, and guesses that turn out wrong.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;

static class Program
{
    struct Counter : IComparable<int>
    {
        public long Value, Other;
        public int Bump() => (int)++Value;
        public int CompareTo(int other) => (int)(Value += other);
        public override string ToString() => $"<{Value}>";
    }

    enum Small : sbyte { Low = -1, High = 1 }

    interface IShape { int Sides(); }
    sealed class Square : IShape { public int Sides() => 4; }
    sealed class Triangle : IShape { public int Sides() => 3; }
    struct Polygon : IShape { public int Count; public int Sides() => Count++; }

    static readonly int[] Table = { 1, 2, 3 };
    static readonly object Nothing;
    static readonly short Negative = Id<short>(-2);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static T Id<T>(T value) => value;

    static string Describe<T>(T value) =>
        $"{(object)value == null} {value is int} {value is int?} {value is IComparable} {value is Enum} " +
        $"{(value is int i ? i : -1)} {typeof(T).IsValueType} {value?.GetType() == typeof(int)} {value?.GetHashCode() == 5}";

    static string Pair(Counter first, int bumped, Counter second) => $"{first} {bumped} {second}";

    static long Rotate(int turns)
    {
        Counter a = new() { Value = 1 }, b = new() { Value = 2 };
        for (int i = 0; i < turns; i++)
            (a, b) = (i % 2 == 0 ? b : a, a.Bump() > 0 ? a : b);
        return a.Value * 1000 + b.Value;
    }

    static string Nested(int failing)
    {
        string log = "";
        try
        {
            for (int i = 0; i < 3; i++)
            {
                try
                {
                    if (i == failing)
                        throw new FormatException();
                    if (i == 1)
                        continue;
                    log += i;
                }
                finally
                {
                    try { log += 10 / (i - 2); }
                    catch (DivideByZeroException) when (log.Length > 0) { log += "z"; }
                    finally { log += ";"; }
                }
            }
        }
        catch (FormatException) { log += "caught"; }
        return log;
    }

    static int Sides(IShape shape, Func<int, int> adjust) => adjust(shape.Sides());

    static int Negate(int n) => -n;

    static void Main()
    {
        Console.WriteLine(string.Join("\n", Describe(5), Describe<int?>(5), Describe<int?>(null), Describe(Small.Low),
            Describe<object>(5), Describe<string>(null)));

        Counter counter = default;
        Console.WriteLine(Pair(counter, counter.Bump(), counter));
        Console.WriteLine($"{((IComparable<int>)counter).CompareTo(7)} {counter} {Rotate(5)}");
        Console.WriteLine($"{Comparer<Small>.Default.Compare(Small.Low, Small.High) < 0} {Small.Low.HasFlag(Small.High)}");
        for (int failing = 0; failing < 4; failing++)
            Console.WriteLine(Nested(failing));

        long total = 0;
        IShape square = new Square(), polygon = new Polygon();
        Func<int, int> twice = n => 2 * n;
        for (int i = 0; i < 300_000; i++)
            total += Sides(square, twice) + Table[i % Table.Length] + Negative + (Nothing == null ? 1 : 0);
        Console.WriteLine($"{total} {Sides(new Triangle(), Negate)} {Sides(polygon, twice + twice)} {Sides(polygon, twice)}");
        try { Sides(null, twice); }
        catch (NullReferenceException) { Console.WriteLine("null receiver"); }
    }
}
