// A search by comparisons reaches each case: `c <= 100` does not say that c differs from 100.
using System;
using System.Runtime.CompilerServices;

static class Program
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static string Classify(int c)
    {
        if (c >= 100 && c <= 100)
            return c == 100 ? "exactly" : "impossible";
        return (c | 32) switch { 'b' => "b", 'd' => "d", 'n' => "n", 'p' => "p", 'x' => "x", _ => "other" };
    }

    static void Main()
    {
        foreach (char c in "dDbNpXq")
            Console.WriteLine(Classify(c));
        Console.WriteLine(new Guid(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11));
    }
}
