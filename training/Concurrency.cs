// Tasks, timers, threads and locks.
using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using System.Threading.Channels;
using System.Threading.Tasks;
using static Program;

static class Concurrency
{
    public static void Tasks() => TasksAsync().GetAwaiter().GetResult();

    static async Task TasksAsync()
    {
        await Task.Yield();
        await Task.Delay(1).ConfigureAwait(false);
        await Task.Run(() => { });
        await Task.Run(async () => await Task.Delay(TimeSpan.FromMilliseconds(1)));
        await Task.WhenAll(Task.Delay(1), Task.Delay(2));
        await Task.Delay(1).ContinueWith(_ => { });
        await Results(1);
        await Results("one");
        await Results(true);
        await Results(1L);
        using var source = new CancellationTokenSource(TimeSpan.FromMilliseconds(2));
        using var linked = CancellationTokenSource.CreateLinkedTokenSource(source.Token);
        using var registration = linked.Token.Register(() => { });
        try
        {
            await Task.Delay(Timeout.Infinite, linked.Token);
        }
        catch (OperationCanceledException e)
        {
            Use(e.Message);
        }
        using var gate = new SemaphoreSlim(0);
        Task waiting = gate.WaitAsync();
        using (new Timer(_ => gate.Release(), null, 1, Timeout.Infinite))
            await waiting.WaitAsync(TimeSpan.FromMinutes(1));
        using var ticks = new PeriodicTimer(TimeSpan.FromMilliseconds(1));
        await ticks.WaitForNextTickAsync();
    }

    static async Task<T> Later<T>(T value)
    {
        await Task.Delay(1);
        return value;
    }

    static async ValueTask<T> Soon<T>(T value) => await Later(value).ConfigureAwait(false);

    static async Task Results<T>(T value)
    {
        var promise = new TaskCompletionSource<T>(TaskCreationOptions.RunContinuationsAsynchronously);
        _ = Task.Run(() => promise.SetResult(value));
        Use(await promise.Task, await Task.FromResult(value), await Task.Run(() => value), await Task.Run(() => Later(value)),
            await Soon(value), Later(value).Result, await await Task.WhenAny(Later(value), Later(value)),
            await Task.WhenAll(Enumerable.Repeat(value, 3).Select(Later)), await Task.WhenAll(Later(value), Later(value)));
        foreach (Channel<T> channel in new[] { Channel.CreateUnbounded<T>(), Channel.CreateBounded<T>(1) })
        {
            Task writing = Task.Run(async () =>
            {
                for (int i = 0; i < 3; i++)
                    await channel.Writer.WriteAsync(i == 0 ? await Later(value) : value);
                channel.Writer.Complete();
            });
            await foreach (T item in channel.Reader.ReadAllAsync())
                Use(item);
            await writing;
        }
    }

    public static void Threads()
    {
        var queue = new ConcurrentQueue<int>();
        var gate = new Lock();
        using var done = new ManualResetEventSlim();
        using var signal = new AutoResetEvent(false);
        var thread = new Thread(() =>
        {
            Thread.Sleep(1);
            lock (gate)
                queue.Enqueue(1);
            signal.Set();
            done.Set();
        }) { IsBackground = true, Name = "worker" };
        thread.Start();
        done.Wait();
        signal.WaitOne();
        thread.Join();
        Parallel.For(0, 20, i =>
        {
            lock (queue)
                queue.Enqueue(i);
        });
        Use(queue.TryDequeue(out _), new Lazy<string>(() => "a").Value, new AsyncLocal<string> { Value = "b" }.Value,
            new WeakReference(queue).IsAlive, GC.GetTotalMemory(forceFullCollection: false) * 0);
    }
}
