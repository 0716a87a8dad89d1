// A suspended method keeps its assembly loaded until it ends, and no longer.
using System;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;
using System.Threading.Tasks;

public static class Program
{
    struct Own { public string Text; public long Number; }

    public static async Task<string> Plugin(Task<int> first, Task<int> second)
    {
        var own = new Own { Text = new string('p', 3), Number = await first };
        return $"{own.Text} {own.Number + await second}";
    }

    static bool Survives(WeakReference reference, int rounds)
    {
        for (int i = 0; i < rounds && reference.IsAlive; i++)
        {
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
        return reference.IsAlive;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static WeakReference Start(Task<int> first, Task<int> second, TaskCompletionSource<string> result)
    {
        var context = new AssemblyLoadContext("plugin", isCollectible: true);
        Assembly copy = context.LoadFromAssemblyPath(typeof(Program).Assembly.Location);
        var task = (Task<string>)copy.GetType("Program").GetMethod("Plugin").Invoke(null, [first, second]);
        task.ContinueWith(done => result.SetResult(done.Result), TaskContinuationOptions.ExecuteSynchronously);
        context.Unload();
        return new WeakReference(context, trackResurrection: true);
    }

    static void Main()
    {
        TaskCompletionSource<int> first = new(), second = new();
        TaskCompletionSource<string> result = new();
        WeakReference context = Start(first.Task, second.Task, result);
        Console.WriteLine($"suspended: {Survives(context, 3)}");
        first.SetResult(1);
        Console.WriteLine($"suspended again: {Survives(context, 3)}");
        second.SetResult(2);
        Console.WriteLine($"{result.Task.Result}, then {Survives(context, 20)}");
    }
}
