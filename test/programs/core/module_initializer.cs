// Another module's initializer runs before the first use of a static field, even of a type with no constructor.
using System;
using System.Runtime.CompilerServices;

static class Program
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Read() => Settings.Level;

    static void Main()
    {
        Console.WriteLine("before");
        Console.WriteLine(Read());
        Console.WriteLine(Read());
    }
}
