// mono: no
// Deep chains of awaits that suspend at the bottom. One thread resumes them, so that no scheduler is measured.
using System;
using System.Runtime.CompilerServices;
using System.Threading.Tasks;

static class Program
{
    sealed class Signal : ICriticalNotifyCompletion
    {
        Action waiting;
        public bool IsCompleted => false;
        public Signal GetAwaiter() => this;
        public void GetResult() { }
        public void OnCompleted(Action next) => waiting = next;
        public void UnsafeOnCompleted(Action next) => waiting = next;

        public long Drive(Task<long> task)
        {
            while (!task.IsCompleted)
                waiting();
            return task.Result;
        }
    }

    static readonly Signal signal = new();

    static async Task<long> Descend(int depth, string label)
    {
        if (depth > 0)
            return await Descend(depth - 1, label) + depth + label.Length;
        await signal;
        return 1;
    }

    // Every call builds its chain of continuations anew.
    static async Task<long> Chains(int count, int depth)
    {
        long sum = 0;
        for (int i = 0; i < count; i++)
            sum += await Descend(depth, "label");
        return sum;
    }

    // One method suspends again and again, below a deep chain that waits.
    static async Task<long> Repeat(int depth, int count)
    {
        if (depth > 0)
            return await Repeat(depth - 1, count) + 1;
        long sum = 0;
        for (int i = 0; i < count; i++)
        {
            await signal;
            sum += i & 7;
        }
        return sum;
    }

    static async Task<long> Tasks(int count)
    {
        long sum = 0;
        for (int i = 0; i < count; i++)
        {
            Task<long> first = Descend(3, "task");
            sum += await first;
        }
        return sum;
    }

    static void Main() => Console.WriteLine($"{signal.Drive(Chains(400_000, 40))} {signal.Drive(Repeat(40, 10_000_000))} " +
                                            $"{signal.Drive(Tasks(1_000_000))}");
}
