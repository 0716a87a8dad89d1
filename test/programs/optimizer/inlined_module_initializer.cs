// Another module's initializer runs before its first method does, even where that method has been inlined.
using System;
using System.Runtime.CompilerServices;

static class Program
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static string Describe(int turn) => turn == 0 ? Plugin.Name() : "";

    static void Main()
    {
        string description = null;
        for (int turn = 3_000_000; turn >= 0; turn--)
            description = Describe(turn);
        Console.WriteLine(description ?? "not registered");
    }
}
