// Writes a good deal to a standard output that may be closed, then runs code that was compiled before.
using System;
using System.IO;

static class Program
{
    static int Triple(int value) => 3 * value;

    static int Main()
    {
        int before = Triple(1);
        try
        {
            Console.Write(new string('x', 1 << 15));
        }
        catch (Exception e) when (e is IOException or UnauthorizedAccessException)
        {
        }
        return Triple(before);
    }
}
