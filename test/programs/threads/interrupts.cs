// Thread.Interrupt ends each kind of wait, once, and misuse of a thread or a wait handle throws what .NET throws.
using System;
using System.Threading;

var gate = new object();
var never = new ManualResetEvent(false);
Thread main = Thread.CurrentThread;
lock (gate)
    Interrupt("lock", () => { lock (gate) { } });
Interrupt("Monitor.Wait", () => { lock (gate) Monitor.Wait(gate); });
Interrupt("Sleep", () => Thread.Sleep(Timeout.Infinite));
if (Environment.Version.Major == 10) // .NET 11 does not interrupt a Join
    Interrupt("Join", main.Join);
Interrupt("WaitOne", () => never.WaitOne());
Interrupt("WaitAny", () => WaitHandle.WaitAny([never, new Semaphore(0, 1)]));
Interrupt("WaitAll", () => WaitHandle.WaitAll([never, new Mutex()]));
Interrupt("SemaphoreSlim", () => new SemaphoreSlim(0).Wait());

main.Interrupt();
Try("interrupted beforehand", () => Thread.Sleep(0));
Try("only once", () => Thread.Sleep(1));

var idle = new Thread(() => { });
Try("join before start", idle.Join);
Try("priority out of range", () => idle.Priority = (ThreadPriority)9);
idle.Start();
idle.Join();
Try("start twice", idle.Start);
Try("priority when dead", () => idle.Priority = ThreadPriority.Lowest);
Try("interrupt when dead", idle.Interrupt);
Try("exit without entering", () => Monitor.Exit(gate));
Try("pulse without entering", () => Monitor.Pulse(gate));
Try("try to enter null", () => Monitor.TryEnter(null, 5));
Try("wait for all of one handle twice", () => WaitHandle.WaitAll([never, never], 0));
Try("signal a full semaphore", () => WaitHandle.SignalAndWait(new Semaphore(1, 1), never, 0, false));

static void Interrupt(string label, Action wait)
{
    var thread = new Thread(() => Try(label, wait));
    thread.Start();
    while ((thread.ThreadState & ThreadState.WaitSleepJoin) == 0)
        Thread.Yield();
    thread.Interrupt();
    thread.Join();
}

static void Try(string label, Action work)
{
    try { work(); Console.WriteLine($"{label}: no exception"); }
    catch (Exception e) { Console.WriteLine($"{label}: {e.GetType().Name}: {e.Message}"); }
}
