// What a trace holds: seen from a filter, after a rethrow, across reflection and ExceptionDispatchInfo, and when deep.
using System;
using System.Diagnostics;
using System.Linq;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.ExceptionServices;

static class Program
{
    static string Names(Exception e) => string.Join(" < ", new StackTrace(e).GetFrames()
        .Select(frame => frame.GetMethod()).Where(method => method.DeclaringType == typeof(Program)).Select(method => method.Name));

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization)]
    public static int Inner(Exception e) => throw e;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Middle(Exception e)
    {
        try { return Inner(e) + 1; }
        catch (Exception seen) when (Show("filter", seen)) { return 0; }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Deep(int depth) => (depth == 0 ? Inner(new Exception()) : Deep(depth - 1)) + 1;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Foreign(ExceptionDispatchInfo captured)
    {
        captured.Throw();
        return 0;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int WithStackMemory(int size)
    {
        Span<int> numbers = stackalloc int[size];
        numbers.Fill(7);
        try { Deep(10); }
        catch (Exception) { Names(new Exception()); }
        return numbers.ToArray().Sum();
    }

    static bool Show(string label, Exception e)
    {
        Console.WriteLine($"{label}: {Names(e)}");
        return false;
    }

    static void Main()
    {
        var reused = new Exception();
        try { Middle(reused); }
        catch (Exception e) { Show("caught", e); }
        Console.WriteLine("target site: " + reused.TargetSite.Name);

        var captured = ExceptionDispatchInfo.Capture(reused);
        try { Inner(reused); }
        catch (Exception e) { Show("thrown again", e); }
        for (int i = 0; i < 2; i++)
        {
            try { Foreign(captured); }
            catch (Exception e)
            {
                Show("foreign", e);
                Console.WriteLine("marked: " + e.StackTrace.Contains("--- End of stack trace from previous location ---"));
            }
        }

        MethodInfo inner = typeof(Program).GetMethod(nameof(Inner));
        int firstChances = 0;
        AppDomain.CurrentDomain.FirstChanceException += (_, _) => firstChances++;
        try { inner.Invoke(null, BindingFlags.DoNotWrapExceptions, null, [new Exception()], null); }
        catch (Exception e) { Show("through reflection", e); }
        Console.WriteLine("first chance raised: " + (firstChances > 0));

        try { Deep(1000); }
        catch (Exception e) { Console.WriteLine("deep: " + new StackTrace(e).FrameCount); }
        Console.WriteLine("stack memory: " + WithStackMemory(100));
    }
}
