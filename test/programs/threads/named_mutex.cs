// A named mutex excludes other threads and other processes, and reports an owner that died.
using System;
using System.Diagnostics;
using System.Reflection;
using System.Threading;

if (args.Length > 0)
{
    using Mutex shared = Mutex.OpenExisting(args[1]);
    Console.WriteLine($"child takes it: {shared.WaitOne(20)}");
    if (args[0] == "die")
        Process.GetCurrentProcess().Kill();
    return;
}

string name = $"Global\\named-mutex-test-{Guid.NewGuid():N}";
Console.WriteLine($"exists before: {Mutex.TryOpenExisting(name, out _)}");
using (var mutex = new Mutex(initiallyOwned: true, name, out bool created))
{
    using var again = new Mutex(initiallyOwned: true, name, out bool createdAgain);
    Console.WriteLine($"created: {created}, then {createdAgain}");
    Console.WriteLine($"recursive through another handle: {again.WaitOne(0)}");
    OnThread(() => Console.WriteLine($"another thread takes it: {again.WaitOne(10)}"));
    OnThread(() => Try("another thread releases it", again.ReleaseMutex));
    again.ReleaseMutex();
    RunChild("try");
    mutex.ReleaseMutex();
    Try("released once too often", mutex.ReleaseMutex);

    RunChild("die");
    Try("after a process died with it", () => mutex.WaitOne());
    mutex.ReleaseMutex();
    OnThread(() => mutex.WaitOne());
    Try("after a thread ended with it", () => mutex.WaitOne());
    mutex.ReleaseMutex();
    Try("with another handle", () => WaitHandle.WaitAny([mutex, new ManualResetEvent(true)]));
}
Console.WriteLine($"exists after: {Mutex.TryOpenExisting(name, out _)}");
Try("missing", () => Mutex.OpenExisting(name));
Try("long name", () => new Mutex(false, new string('x', 300)));
Try("slash", () => new Mutex(false, "a/b"));

void RunChild(string mode)
{
    string runtime = Environment.GetEnvironmentVariable("TEST_RUNTIME") ?? Environment.ProcessPath;
    using var child = Process.Start(runtime, [Assembly.GetEntryAssembly().Location, mode, name]);
    child.WaitForExit();
}

static void OnThread(ThreadStart work)
{
    var thread = new Thread(work);
    thread.Start();
    thread.Join();
}

static void Try(string label, Action work)
{
    try { work(); Console.WriteLine($"{label}: no exception"); }
    catch (Exception e) { Console.WriteLine($"{label}: {e.GetType().Name}"); }
}
