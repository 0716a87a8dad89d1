// A named mutex of each scope is shared with a child that runs on the runtime that the argument names.
using System;
using System.Diagnostics;
using System.Threading;

if (args.Length > 1)
{
    using Mutex shared = Mutex.OpenExisting(args[1], Options(int.Parse(args[2])));
    Console.Write($"{Take(shared)} ");
    if (args[0] == "die")
        Process.GetCurrentProcess().Kill();
    if (args[0] == "release")
        shared.ReleaseMutex();
    return;
}

string name = $"shared-mutex-test-{Guid.NewGuid():N}";
for (int scope = 0; scope < 4; scope++)
{
    using var mutex = new Mutex(initiallyOwned: true, name, Options(scope));
    RunChild("try", scope);
    mutex.ReleaseMutex();
    RunChild("die", scope);
    Console.Write($"{Take(mutex)} ");
    mutex.ReleaseMutex();
    var thread = new Thread(() => mutex.WaitOne());
    thread.Start();
    thread.Join();
    Thread.Sleep(50); // dotnet abandons a thread's mutexes after Join has returned
    RunChild("release", scope);
    Console.WriteLine(Take(mutex));
    mutex.ReleaseMutex();
}

void RunChild(string mode, int scope) =>
    Process.Start(args[0], [typeof(Program).Assembly.Location, mode, name, $"{scope}"]).WaitForExit();

static NamedWaitHandleOptions Options(int scope) => new() { CurrentUserOnly = scope >= 2, CurrentSessionOnly = scope % 2 == 1 };

static string Take(Mutex mutex)
{
    try { return mutex.WaitOne(100) ? "taken" : "busy"; }
    catch (AbandonedMutexException) { return "abandoned"; }
}
