// An await reaches the right override, async or not, and one that completes at once allocates nothing.
using System;
using System.Linq;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading.Tasks;

static class Program
{
    static bool suspends;

    static async Task Pause()
    {
        if (suspends)
            await Task.Yield();
    }

    interface IWorker
    {
        Task<long> Work(long n);
        async ValueTask<string> Name() { await Pause(); return "default"; }
        async Task<T> Echo<T>(T value) { await Pause(); return value; }
        static virtual async Task<int> Rank() { await Pause(); return 0; }
    }

    abstract class Base : IWorker
    {
        public abstract Task<long> Work(long n);
        public virtual async Task Run() { await Pause(); Console.Write("base "); }
    }

    class Async : Base, IWorker
    {
        public override async Task<long> Work(long n) { await Pause(); return n + 1000; }
        public override async Task Run() { await base.Run(); Console.Write("async "); }
        async ValueTask<string> IWorker.Name() { await Pause(); return "explicit"; }
        public static async Task<int> Rank() { await Pause(); return 1; }
    }

    class Plain : Async
    {
        public override Task<long> Work(long n) => base.Work(n * 2);
        public override Task Run() { Console.Write("plain "); return Task.CompletedTask; }
    }

    sealed class Covariant : Base
    {
        public override Task<long> Work(long n) => Task.Run(() => -n);
        public override async Task<string> Run() { await Pause(); Console.Write("covariant "); return "dropped"; }
    }

    struct Boxed(long extra) : IWorker
    {
        public async Task<long> Work(long n) { await Pause(); return n + extra; }
    }

    [DynamicInterfaceCastableImplementation]
    interface IStandIn : IWorker
    {
        async Task<long> IWorker.Work(long n) { await Pause(); return n * n; }
    }

    class Castable : IDynamicInterfaceCastable
    {
        public bool IsInterfaceImplemented(RuntimeTypeHandle type, bool mustBe) => true;
        public RuntimeTypeHandle GetInterfaceImplementation(RuntimeTypeHandle type) => typeof(IStandIn).TypeHandle;
    }

    static async Task<string> Constrained<T>(T worker) where T : IWorker => $"{await worker.Work(5)} {await worker.Name()} {await T.Rank()}";

    [MethodImpl(MethodImplOptions.NoInlining)]
    static async Task<long> Chain(Base direct, IWorker indirect, int depth) =>
        depth == 0 ? await direct.Work(1) + await indirect.Work(2).ConfigureAwait(false)
                   : await indirect.Echo(1L << 40) + await Chain(direct, indirect, depth - 1);

    // The least of several rounds, since the first calls load types.
    static async Task<long> BytesAllocated(Async worker)
    {
        long least = long.MaxValue;
        for (int round = 0; round < 5; round++)
        {
            long before = GC.GetAllocatedBytesForCurrentThread();
            for (int i = 0; i < 1000; i++)
                await Chain(worker, worker, 4);
            least = Math.Min(least, GC.GetAllocatedBytesForCurrentThread() - before);
        }
        return least;
    }

    static async Task Main()
    {
        Console.WriteLine($"allocated: {await BytesAllocated(new Async())}");
        IWorker[] workers = [new Async(), new Plain(), new Covariant(), new Boxed(7), (IWorker)new Castable()];
        foreach (bool mode in new[] { false, true })
        {
            suspends = mode;
            foreach (IWorker worker in workers)
            {
                if (worker is Base known)
                    await known.Run();
                Console.WriteLine($"{await worker.Work(3)} {await worker.Name()} {await worker.Echo((1, "two"))}");
            }
            Console.WriteLine($"{await Constrained(new Boxed(1))}; {await Constrained(new Async())}");
            Func<long, Task<long>> bound = new Async().Work;
            MethodInfo method = typeof(Async).GetMethod("Work");
            Console.WriteLine($"{await bound(1)} {await (Task<long>)method.Invoke(new Async(), [2L])} {bound.Method == method}");
        }
        long sum = 0;
        for (int i = 0; i < 30000; i++)
        {
            suspends = i % 1000 == 0;
            sum += await workers[i % 64 == 0 ? i / 64 % 5 : 0].Work(i);
        }
        Console.WriteLine(sum);
        try { await ((Base)null).Run(); }
        catch (NullReferenceException) { Console.WriteLine("null"); }
    }
}
