// Answers each line of its input, and ends with the input. "throw" makes it crash.
using System;

static class Program
{
    static void Main()
    {
        Console.WriteLine("ready");
        while (Console.ReadLine() is string line)
            Console.WriteLine(line == "throw" ? throw new InvalidOperationException("planted") : line);
    }
}
