// exit: 5
// Exit handlers run on a background thread, without the exiting thread's context, statics or locks.
using System;
using System.Runtime.Loader;
using System.Threading;
using System.Threading.Tasks;

static class Program
{
    [ThreadStatic] static bool isMain;
    static readonly object held = new();

    sealed class NeverRuns : SynchronizationContext
    {
        public override void Post(SendOrPostCallback callback, object state) { }
    }

    static async Task Flush()
    {
        await Task.Delay(1);
        Console.WriteLine("flushed");
    }

    static void Report(string name) => Console.WriteLine(
        $"{name}: main {isMain}, background {Thread.CurrentThread.IsBackground}, holds the lock {Monitor.IsEntered(held)}");

    static void Main()
    {
        isMain = true;
        SynchronizationContext.SetSynchronizationContext(new NeverRuns());
        AssemblyLoadContext.Default.Unloading += _ => Report("Unloading");
        AppDomain.CurrentDomain.ProcessExit += (_, _) =>
        {
            Report("ProcessExit");
            if (SynchronizationContext.Current == null)
                Flush().Wait();
            Environment.ExitCode = 5;
        };
        lock (held)
            Environment.Exit(3);
    }
}
