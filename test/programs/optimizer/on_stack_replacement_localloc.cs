// A loop is taken over in a method that has localloc memory, which stays where it is while more is added.
using System;
using System.Runtime.CompilerServices;

static unsafe class Program
{
    struct Wide { public long A, B, C, D; }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Spread(long a, long b, long c, long d, long e, long f, long g, long h, Wide wide) =>
        a + b + c + d + e + f + g + h + wide.D;

    static Wide Histogram(int buckets, int turns)
    {
        Span<int> counts = stackalloc int[buckets];
        long* total = stackalloc long[1] { 7 };
        long late = 0;
        for (int i = 0; i < turns; i++)
        {
            counts[i % buckets] += i & 3;
            *total += Spread(i, 1, 2, 3, 4, 5, 6, counts[0], new Wide { D = i });
            if (i % 50_000 == 49_999)
            {
                Span<long> more = stackalloc long[buckets];
                more.Fill(i);
                GC.Collect();
                late += more[^1];
            }
        }
        return new Wide { A = counts[1], B = counts[^1], C = *total, D = late };
    }

    static int Interrupted(int turns)
    {
        Span<int> seen = stackalloc int[4];
        try
        {
            for (int i = 0; ; i++)
                seen[i / turns] += i;
        }
        catch (IndexOutOfRangeException)
        {
            return seen[0] ^ seen[3];
        }
    }

    static void Main()
    {
        Wide result = Histogram(37, 200_000);
        Console.WriteLine($"{result.A} {result.B} {result.C} {result.D}");
        Console.WriteLine(Interrupted(30_000));
    }
}
