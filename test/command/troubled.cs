// Gets into the trouble that its argument names, says "ready", and ends with its input. "more" makes the leak grow.
// csc: -debug:embedded
using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;

sealed class Clock
{
    public event EventHandler Ticked;
    public void Tick() => Ticked?.Invoke(this, EventArgs.Empty);
}

sealed class Page
{
    readonly byte[] pixels = new byte[100_000];
    public Page(Clock clock) => clock.Ticked += Redraw;
    void Redraw(object sender, EventArgs e) => pixels[0]++;
}

sealed class Link { public Link Next; public Item Item; }
sealed class Item { public long A, B, C; }
sealed class InFrame;
sealed class InHandle;
sealed class InThread;
sealed class Key;
sealed class Dependent;
sealed class Garbage;
sealed class Account;
sealed class Ledger;

static class Troubled
{
    public const string Hostile = "</script><img src=x onerror=window.injected=1>\u001b[2J\nend";

    static Clock Clock { get; } = new();
    static Link chain;
    static Item[] index;
    static readonly Key key = new();
    static readonly ConditionalWeakTable<Key, Dependent> table = [];
    static object hostile;
    [ThreadStatic] static InThread perThread;
    static readonly List<Thread> threads = [];
    static readonly List<Task> tasks = [];

    static void Leak()
    {
        for (int i = 0; i < 200; i++)
            _ = new Page(Clock);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void FillHeap()
    {
        Leak();
        index = new Item[20_000];
        for (int i = 0; i < index.Length; i++)
            chain = new Link { Next = chain, Item = index[i] = new Item() };
        GCHandle.Alloc(new InHandle());
        GCHandle.Alloc(new Garbage(), GCHandleType.Weak);
        perThread = new InThread();
        table.Add(key, new Dependent());
        var module = AssemblyBuilder.DefineDynamicAssembly(new("Emitted"), AssemblyBuilderAccess.Run).DefineDynamicModule("m");
        hostile = Array.CreateInstance(module.DefineType(Hostile.Replace("[", ""), TypeAttributes.Public).CreateType(), 1_000_000);
    }

    static Thread Start(string name, ThreadStart work)
    {
        var thread = new Thread(work) { Name = name, IsBackground = true };
        threads.Add(thread);
        thread.Start();
        return thread;
    }

    // Each of two threads takes its first lock, and then waits for its second.
    static void Cross(string name, Action first, Action second)
    {
        var bothHold = new Barrier(2);
        Start(name + " 1", () => { first(); bothHold.SignalAndWait(); second(); });
        Start(name + " 2", () => { second(); bothHold.SignalAndWait(); first(); });
        while (bothHold.CurrentPhaseNumber == 0)
            Thread.Sleep(1);
    }

    static void Deadlock()
    {
        Account account = new();
        Ledger ledger = new();
        Cross("teller", () => Monitor.Enter(account), () => Monitor.Enter(ledger));
    }

    static void WaitInEveryWay()
    {
        Lock modern = new();
        ReaderWriterLockSlim shared = new();
        Cross("locker", () => modern.Enter(), () => shared.EnterWriteLock());
        Mutex mutex = new();
        Thread self = null;
        var owns = new ManualResetEventSlim();
        var joiner = Start("joiner", () => { mutex.WaitOne(); owns.Set(); SpinWait.SpinUntil(() => self != null); self.Join(); });
        owns.Wait();
        self = Start("mutex", () => mutex.WaitOne());
        object signal = new Ledger();
        Start("pulse", () => { lock (signal) Monitor.Wait(signal); });
        Start("semaphore", () => new SemaphoreSlim(0).Wait());
        Start("task", () => HandleOrder(new TaskCompletionSource<string>().Task).Wait());
        Start(Hostile, () => Thread.Sleep(Timeout.Infinite));
        Start("initializer", () => Stuck.Value++);
        SpinWait.SpinUntil(() => isInitializing);
        Start("static", () => Stuck.Value++);
    }

    static volatile bool isInitializing;

    static class Stuck
    {
        public static int Value;

        static Stuck()
        {
            isInitializing = true;
            Thread.Sleep(Timeout.Infinite);
        }
    }

    static async ValueTask<string> FetchPrice(Task<string> reply)
    {
        await Task.CompletedTask;
        return await reply; // hangs
    }

    static async Task HandleOrder(Task<string> reply) => await FetchPrice(reply);

    static async Task HandleBatch(Task<string> reply) => await Task.WhenAll(Enumerable.Range(0, 50).Select(_ => HandleOrder(reply)));

    static void Hang()
    {
        var never = new TaskCompletionSource<string>();
        tasks.Add(never.Task);
        tasks.Add(HandleBatch(never.Task));
    }

    static long sink;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Grind()
    {
        for (int i = 1; i < 100_000; i++)
            sink += sink % i + i;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Recurse(int depth) => Recurse(depth + 1) + depth;

    [DllImport("libc")]
    static extern nint strlen(nint text);

    [DllImport("libc")]
    static extern void abort();

    static void Crash(string how)
    {
        Leak();
        Deadlock();
        for (int i = 0; i < 500; i++)
            Grind();
        switch (how)
        {
            case "throw": throw new InvalidOperationException(Hostile);
            case "fail": Environment.FailFast("planted"); break;
            case "overflow": Recurse(0); break;
            case "fault": strlen(8); break;
            case "abort": abort(); break;
        }
    }

    static void Main(string[] args)
    {
        var local = new InFrame();
        switch (args[0])
        {
            case "leak": FillHeap(); break;
            case "deadlock": Deadlock(); break;
            case "waits": WaitInEveryWay(); break;
            case "hang": Hang(); break;
            case "spin": Start("grinder", () => { for (;;) Grind(); }); break;
            default: Crash(args[0]); break;
        }
        Console.WriteLine("ready");
        while (Console.ReadLine() is string line)
        {
            if (line == "more")
                Leak();
            Console.WriteLine(line);
        }
        GC.KeepAlive(local);
    }
}
