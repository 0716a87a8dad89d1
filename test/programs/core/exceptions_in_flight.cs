// An exception is in flight from its first-chance event until its handler is left, however that happens. Where C code
// stands between the throw and a filter, the inner finally blocks run first.
using System;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

static class Program
{
    static bool Show(string place)
    {
        Console.WriteLine($"{place}: {Marshal.GetExceptionCode():x} {Marshal.GetExceptionPointers() != 0}");
        return true;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Throw() => throw new FormatException();

    public static void ThrowThroughFinally()
    {
        try { Throw(); }
        finally { Show("inner finally"); }
    }

    static class Failing
    {
        static Failing() => ThrowThroughFinally();
        public static void Use() { }
    }

    static void LeaveSeveral()
    {
        try
        {
            try { Throw(); }
            catch (FormatException)
            {
                try { return; }
                finally { Show("finally within a catch block"); }
            }
        }
        finally { Show("finally around a catch block"); }
    }

    static void Main()
    {
        for (int turn = 0; turn < 2; turn++)
        {
            try
            {
                try { if (turn == 0) Throw(); }
                finally { Show($"finally of turn {turn}"); }
            }
            catch (FormatException) when (!Show("refusing filter")) { }
            catch (FormatException) when (Show("accepting filter")) { }
            Show("after");
        }

        try
        {
            try { Throw(); }
            catch (FormatException) { throw new InvalidOperationException(); }
        }
        catch (InvalidOperationException)
        {
            try { Throw(); }
            catch (FormatException) { }
            Show("after a catch block within a catch block");
        }
        Show("after a catch block threw");

        try
        {
            try { Throw(); }
            finally { Throw(); }
        }
        catch (FormatException) { }
        Show("after a finally block threw");

        LeaveSeveral();

        try { Failing.Use(); }
        catch (TypeInitializationException) when (Show("filter around a static constructor")) { }
        MethodInfo method = typeof(Program).GetMethod(nameof(ThrowThroughFinally));
        try { method.Invoke(null, BindingFlags.DoNotWrapExceptions, null, null, null); }
        catch (FormatException) when (Show("filter around Invoke")) { }

        AppDomain.CurrentDomain.FirstChanceException += (_, _) => Show("first chance");
        try { Throw(); }
        catch (FormatException) { }
        Show("at the end");
    }
}
