// Each public method of Flow is a scenario, which the first argument names. The tests find lines by their comments.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

namespace Tests;

static class Flow
{
    static readonly string started = "started".ToUpperInvariant();
    static volatile bool isDone;
    static long ticks;

    static int Main(string[] args)
    { // entry
        GC.KeepAlive(started);
        typeof(Flow).GetMethod(args[0]).CreateDelegate<Action>()();
        return 0;
    }

    public static void Surroundings()
    {
        Console.WriteLine(string.Join("|", Environment.GetCommandLineArgs()[2..]));
        Console.WriteLine($"{Environment.CurrentDirectory}|{Environment.GetEnvironmentVariable("GREETING")}|{Console.ReadLine() is null}");
        Console.Error.WriteLine($"attached: {Debugger.IsAttached}");
        Console.WriteLine(new string('€', 50_000));
        Environment.Exit(3);
    }

    public static void Diagnostics()
    {
        Debug.WriteLine("for the debugger");
        int before = 1;
        Debugger.Break(); // break
        Console.WriteLine(before); // after break
    }

    // ---- Breakpoints ----

    public static void Loop()
    {
        int sum = 0;
        for (int i = 0; i < 10; i++)
        {
            string name = "item" + i;
            // blank
            sum += Add(i, // loop
                       1); // continued
        }
        Console.WriteLine($"sum {sum}"); // after loop
    }

    static int Add(int a, int b)
    { // add
        return a + b; // add body
    } // add end

    static string Add(string a, List<int> b)
    { // add strings
        return a + b.Count;
    }

    static T Echo<T>(T value)
    { // echo
        return value; // generic
    }

    static IEnumerable<int> Squares(int count)
    {
        for (int i = 1; i <= count; i++)
        {
            int square = i * i;
            yield return square; // iterator
        }
    }

    public static void Kinds()
    {
        int factor = 3;
        Echo(1);
        Echo("one");
        Add("a", []);
        var tripled = Squares(1).Select(n => n * factor).ToList(); // inline lambda
        tripled.ForEach(n =>
        {
            // blank in lambda
            factor += n; // lambda
        });
        int Local(int n)
        {
            return n + factor; // local function
        }
        Local(1);
        Fetch(5).Wait();
        Assembly.LoadFile(Path.GetFullPath(Path.Combine(AppContext.BaseDirectory, Environment.GetEnvironmentVariable("PLUGIN") ?? "plugin.dll"))).GetType("Plugin").GetMethod("Twice").Invoke(null, [21]);
    }

    // ---- Steps ----

    static int Count { get { return 2; } } // getter

    [DebuggerStepThrough]
    static int Through(Func<int> work)
    {
        return work(); // through
    }

    [DebuggerHidden]
    static int Hidden() => Add(1, 1);

    [DebuggerNonUserCode]
    static int NotMine() => 1; // not mine

    static int Depth(int n)
    {
        int below = n == 0 ? 0 : Depth(n - 1); // recursion
        return below + 1; // after recursion
    }

    public static void Steps()
    {
        int total = Add(Add(1, 2), Count); // step 1
        total += NotMine() + Count; // step 2
        total += Through(() => 4); // step 3
        total += Hidden(); // step 4
        total += Depth(3); // step 5
        try
        { // try
            int.Parse("x"); // step 6
        }
        catch (FormatException) // catch
        {
        }
    }

    static async Task<int> Fetch(int id)
    { // fetch
        int before = id + 1; // before await
        await Task.Delay(20); // await
        int after = before * 2; // after await
        return after; // fetch return
    } // fetch end

    static async ValueTask<int> Middle(int id)
    {
        string note = "middle" + id;
        int fetched = await Fetch(id); // middle
        return fetched + note.Length; // after middle
    }

    static async Task Outer(int id)
    {
        int result = await Middle(id); // outer
        Console.WriteLine(result); // after outer
    }

    public static void Awaits() => Outer(1).Wait();

    public static void ManyAwaits() => Task.WaitAll([.. Enumerable.Range(0, 20).Select(Outer)]);

    // ---- Exceptions ----

    static void Fail(Exception exception)
    {
        int local = 42;
        try
        {
            throw exception; // throw
        }
        finally
        {
            Console.WriteLine($"finally {local}");
        }
    }

    public static void Caught()
    {
        Task.Run(() => File.ReadAllText("/no/such/file")).ContinueWith(_ => { }).Wait(); // library
        foreach (var exception in new Exception[] { new FormatException("first"), new ArgumentNullException("second") })
        {
            try { Fail(exception); } catch { }
        }
    }

    public static void Unhandled() => Fail(new InvalidOperationException("outer", new FormatException("inner")));

    static async Task FailLater()
    {
        await Task.Delay(1);
        throw new FormatException("later"); // async throw
    }

    public static void CaughtAfterAwait()
    {
        static async Task Catch()
        {
            try { await FailLater(); } catch (FormatException) { }
        }
        Catch().Wait();
    }

    public static void LostAfterAwait()
    {
        static async Task Lose(Task gate)
        {
            await gate;
            throw new FormatException("lost"); // lost
        }
        var gate = new TaskCompletionSource();
        Lose(gate.Task).ContinueWith(_ => { });
        gate.SetResult();
    }

    // ---- Threads ----

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Tick(long count)
    {
        Thread.Sleep(1);
        return count + 1; // tick
    }

    static int Hot(int n)
    {
        return n & 7; // hot
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Round() => Enumerable.Range(0, 1000).Sum(Hot); // which the optimizer may inline in the library's code

    public static void Running()
    {
        new Thread(() => { while (!isDone) Round(); }) { Name = "Spinner" }.Start();
        for (long turn = 0; !isDone; turn++)
        {
            ticks = Tick(ticks); // running
            if (turn == 50)
                Console.WriteLine("ready");
        }
        Console.WriteLine($"done, attached: {Debugger.IsAttached}");
    }

    public static void Crowd()
    {
        int total = 0;
        var threads = Enumerable.Range(0, 4).Select(id => new Thread(() =>
        {
            for (int i = 0; i < 200; i++)
            {
                var garbage = new byte[20_000];
                Interlocked.Increment(ref total); // crowd
            }
        })).ToList();
        threads.ForEach(thread => thread.Start());
        threads.ForEach(thread => thread.Join());
        Console.WriteLine($"total {total}");
    }
}
