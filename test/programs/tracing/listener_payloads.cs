// The runtime's events reach an EventListener with the fields that it expects, and again after it has been replaced.
using System;
using System.Collections.Concurrent;
using System.Diagnostics;
using System.Diagnostics.Tracing;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;
using System.Threading;

sealed class Listener : EventListener
{
    const EventKeywords GC = (EventKeywords)1, Loader = (EventKeywords)8, Jit = (EventKeywords)0x10,
        Contention = (EventKeywords)0x4000, Exceptions = (EventKeywords)0x8000, Threading = (EventKeywords)0x10000;

    readonly ConcurrentQueue<EventWrittenEventArgs> events = new();

    protected override void OnEventSourceCreated(EventSource source)
    {
        if (source.Name == "Microsoft-Windows-DotNETRuntime")
            EnableEvents(source, EventLevel.Verbose, GC | Loader | Jit | Contention | Exceptions | Threading);
    }

    protected override void OnEventWritten(EventWrittenEventArgs e) => events.Enqueue(e);

    public void Expect(string name, string field, Func<object, bool> isRight)
    {
        for (var watch = Stopwatch.StartNew(); watch.Elapsed.TotalSeconds < 60; Thread.Sleep(20))
        {
            if (events.Any(e => e.EventName.StartsWith(name) && isRight(e.Payload[e.PayloadNames.IndexOf(field)]) &&
                                (DateTime.UtcNow - e.TimeStamp).Duration().TotalMinutes < 5))
            {
                Console.WriteLine($"{name} has its {field}");
                return;
            }
        }
        Console.WriteLine($"no {name} has the right {field}");
    }
}

static class Program
{
    static object kept;

    static void Throw(string message)
    {
        try
        {
            throw new FormatException(message);
        }
        catch (FormatException)
        {
        }
    }

    static void Contend()
    {
        object gate = new();
        var waiter = new Thread(() => { lock (gate) kept = gate; });
        lock (gate)
        {
            waiter.Start();
            while (!waiter.ThreadState.HasFlag(System.Threading.ThreadState.WaitSleepJoin))
                Thread.Sleep(1);
            Thread.Sleep(60);
        }
        waiter.Join();
    }

    static void Main()
    {
        using (var listener = new Listener())
        {
            kept = new Guid[100_000];
            GC.Collect();
            Throw("first");
            Contend();
            Assembly.Load("System.Formats.Tar");
            var method = new DynamicMethod("Planted", typeof(void), null);
            method.GetILGenerator().Emit(OpCodes.Ret);
            method.CreateDelegate<Action>()();
            ThreadPool.QueueUserWorkItem(_ => { });

            listener.Expect("GCStart", "Reason", reason => reason is 1u);
            listener.Expect("GCEnd", "Depth", depth => depth is 2u);
            listener.Expect("GCSuspendEEBegin", "Reason", reason => reason is 1u);
            listener.Expect("GCHeapStats", "GenerationSize3", size => size is >= 1_600_000ul);
            listener.Expect("GCAllocationTick", "TypeName", name => name is "System.Guid[]");
            listener.Expect("ExceptionThrown", "ExceptionMessage", message => message is "first");
            listener.Expect("ExceptionThrown", "ExceptionHRESULT", result => result is 0x80131537u);
            listener.Expect("ContentionStop", "DurationNs", duration => duration is >= 50e6);
            listener.Expect("AssemblyLoad", "FullyQualifiedAssemblyName", name => $"{name}".StartsWith("System.Formats.Tar, "));
            listener.Expect("ModuleLoad", "ModuleILPath", path => $"{path}".EndsWith("System.Formats.Tar.dll"));
            listener.Expect("MethodLoadVerbose", "MethodName", name => name is "Planted");
            listener.Expect("ThreadPoolWorkerThreadStart", "ActiveWorkerThreadCount", count => count is >= 1u);
        }
        using var next = new Listener();
        Throw("second");
        next.Expect("ExceptionThrown", "ExceptionMessage", message => message is "second");
    }
}
