// A failed static constructor runs once, and every later use throws an exception that names its type.
using System;

namespace Outer;

static class Program
{
    public static int Runs;

    static class Nested
    {
        public static int Value;
        static Nested() => Fail();
    }

    public static void Fail() => throw new FormatException($"run {++Runs}");

    static void Try(Func<int> read)
    {
        for (int i = 0; i < 2; i++)
        {
            try { read(); }
            catch (TypeInitializationException e) { Console.WriteLine($"{e.TypeName}: {e.GetBaseException().Message}"); }
        }
    }

    static void Main()
    {
        Try(() => Plain.Value);
        Try(() => Nested.Value);
        Try(() => Generic<int>.Value);
        Try(() => Generic<string>.Value);
        Try(() => Dependent.Value);
    }
}

static class Plain
{
    public static int Value;
    static Plain() => Program.Fail();
}

static class Generic<T>
{
    public static int Value;
    static Generic() => Program.Fail();
}

static class Dependent
{
    public static int Value;
    static Dependent() => Value = Plain.Value;
}
