// mono: no
// Deep chains of awaits that all complete at once: direct, virtual and through an interface.
using System;
using System.Threading.Tasks;

static class Program
{
    interface IStage { ValueTask<long> Process(long value); }

    sealed class Source : IStage
    {
        public async ValueTask<long> Process(long value)
        {
            if (value < 0)
                await Task.Yield();
            return value & 0xFFFF;
        }
    }

    sealed class Scale(IStage next) : IStage
    {
        public async ValueTask<long> Process(long value) => 3 * await next.Process(value + 1);
    }

    sealed class Count(IStage next) : IStage
    {
        public long Calls;

        public async ValueTask<long> Process(long value)
        {
            try { return await next.Process(value).ConfigureAwait(false) + 1; }
            finally { Calls++; }
        }
    }

    static async Task<long> Descend(int depth, long value)
    {
        if (depth == 0)
            return value < 0 ? await Task.Run(static () => 0L) : value;
        return await Descend(depth - 1, value + depth) ^ depth;
    }

    static async Task<long> Fibonacci(int n) => n < 2 ? n : await Fibonacci(n - 1) + await Fibonacci(n - 2);

    static async Task Main()
    {
        long sum = 0;
        for (int i = 0; i < 1_000_000; i++)
            sum += await Descend(40, i);
        IStage pipeline = new Source();
        for (int i = 0; i < 10; i++)
            pipeline = new Count(new Scale(pipeline));
        for (int i = 0; i < 1_500_000; i++)
            sum += await pipeline.Process(i);
        Console.WriteLine($"{sum} {await Fibonacci(36)}");
    }
}
