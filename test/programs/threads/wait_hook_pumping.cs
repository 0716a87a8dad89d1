// A wait hook may throw, give up, or run work that waits for the very monitor that its thread is waiting for.
using System;
using System.Threading;

sealed class Hook : SynchronizationContext
{
    public Func<nint[], int, int> Body;
    public Hook() => SetWaitNotificationRequired();
    public static int Block(nint[] handles, int timeout) => WaitHelper(handles, false, timeout);

    public override int Wait(nint[] handles, bool all, int timeout) =>
        (Interlocked.Exchange(ref Body, null) ?? Block)(handles, timeout);
}

static class Program
{
    static void Main()
    {
        object held = new(), own = new();
        using ManualResetEvent taken = new(false), release = new(false);
        var holder = new Thread(() => { lock (held) { taken.Set(); release.WaitOne(); } });
        holder.Start();
        taken.WaitOne();
        Console.WriteLine("start");
        var hook = new Hook();
        SynchronizationContext.SetSynchronizationContext(hook);

        void Try(string label, Func<bool> wait)
        {
            hook.Body = (_, _) => WaitHandle.WaitTimeout;
            Console.WriteLine($"{label}, when the hook gives up: {wait()}");
            hook.Body = (_, _) => throw new FormatException();
            try { wait(); }
            catch (FormatException) { Console.WriteLine($"{label} passes the hook's exception on"); }
        }

        if (Environment.Version.Major == 10) // .NET 11 does not give a Join to the hook
            Try("Join", () => holder.Join(1_000_000));
        Try("TryEnter", () => Monitor.TryEnter(held, 1_000_000));
        lock (own)
        {
            Try("Wait", () => Monitor.Wait(own, 1_000_000));
            Console.WriteLine($"the lock is held again: {Monitor.IsEntered(own)}");
        }

        hook.Body = (handles, timeout) =>
        {
            hook.Body = (inner, innerTimeout) => { release.Set(); return Hook.Block(inner, innerTimeout); };
            lock (held)
                Console.WriteLine("the hook has the monitor");
            return Hook.Block(handles, 100);
        };
        if (Monitor.TryEnter(held, 1_000_000) || Monitor.TryEnter(held))
            Console.WriteLine("and then its caller");

        hook.Body = (handles, timeout) => { Console.WriteLine("waiting for finalizers"); return Hook.Block(handles, timeout); };
        GC.WaitForPendingFinalizers();
    }
}
