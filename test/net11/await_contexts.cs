// An async method's changes to its contexts never reach its caller, and an await goes on where it was asked to.
using System;
using System.Collections.Concurrent;
using System.Threading;
using System.Threading.Tasks;
using System.Threading.Tasks.Sources;

static class Program
{
    sealed class Loop : SynchronizationContext
    {
        readonly BlockingCollection<Action> queue = new();
        public override void Post(SendOrPostCallback callback, object state) => queue.Add(() => callback(state));

        public void Run(Func<Task> work)
        {
            SetSynchronizationContext(this);
            Task task = work();
            task.ContinueWith(_ => queue.CompleteAdding(), TaskScheduler.Default);
            foreach (Action action in queue.GetConsumingEnumerable())
                action();
            SetSynchronizationContext(null);
            task.GetAwaiter().GetResult();
        }
    }

    // Completes on the pool, and only once something waits for it.
    sealed class Source : IValueTaskSource<int>
    {
        ManualResetValueTaskSourceCore<int> core;
        public int GetResult(short token) => core.GetResult(token);
        public ValueTaskSourceStatus GetStatus(short token) => core.GetStatus(token);

        public void OnCompleted(Action<object> next, object state, short token, ValueTaskSourceOnCompletedFlags flags)
        {
            core.OnCompleted(next, state, token, flags);
            ThreadPool.UnsafeQueueUserWorkItem(_ => core.SetResult(7), null);
        }
    }

    class Reader { public virtual ValueTask<int> Read() => new(new Source(), 0); }

    static readonly AsyncLocal<string> local = new();
    static readonly Reader reader = new();

    static async Task Change(bool suspends, bool fails)
    {
        local.Value = "inner";
        SynchronizationContext.SetSynchronizationContext(new SynchronizationContext());
        if (suspends)
            await reader.Read();
        Console.Write($"{local.Value} ");
        if (fails)
            throw new InvalidOperationException();
    }

    static async Task Leave() => await reader.Read().ConfigureAwait(false);
    static async ValueTask LeaveValue() => await Leave().ConfigureAwait(false);

    static void Show(string what) =>
        Console.WriteLine($"{what}: {local.Value}, in loop {SynchronizationContext.Current is Loop}, " +
                          $"scheduled {TaskScheduler.Current != TaskScheduler.Default}");

    static async Task Visit()
    {
        local.Value = "outer";
        for (int mode = 0; mode < 4; mode++)
        {
            try { await Change((mode & 1) != 0, (mode & 2) != 0); }
            catch (InvalidOperationException) { Console.Write("failed "); }
            Show($"mode {mode}");
        }
        await Leave();
        Show("callee left");
        await LeaveValue().ConfigureAwait(true);
        Show("asked to stay");
        await reader.Read();
        Show("source");
        await Task.Yield();
        Show("yielded");
        await LeaveValue().ConfigureAwait(false);
        Show("left");
    }

    static void Main()
    {
        new Loop().Run(Visit);
        Show("main");
        TaskScheduler scheduler = new ConcurrentExclusiveSchedulerPair().ExclusiveScheduler;
        Task.Factory.StartNew(Visit, default, default, scheduler).Unwrap().Wait();
        Task started = Change(true, false).ContinueWith(_ => { });
        bool isUntouched = local.Value == null && SynchronizationContext.Current == null;
        started.Wait();
        Console.WriteLine(isUntouched);
    }
}
