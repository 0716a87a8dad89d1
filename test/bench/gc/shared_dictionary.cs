// Eight threads replace the values of one dictionary, while 500 more sleep on deep stacks.
using System;
using System.Collections.Concurrent;
using System.Diagnostics;
using System.Linq;
using System.Threading;

sealed record Session(int Visits, int[] History);

static class SharedDictionary
{
    const int Workers = 8, KeysEach = 25_000;

    static readonly ConcurrentDictionary<int, Session> Sessions = new();
    static readonly ManualResetEvent Done = new(false);
    static readonly long[] Longest = new long[Workers];

    static int Sleep(int depth, string held) => depth == 0 ? (Done.WaitOne() ? 0 : 1) : Sleep(depth - 1, held) + held.Length;

    static void Work(int worker, int visits)
    {
        uint random = (uint)worker + 1;
        long last = Stopwatch.GetTimestamp();
        for (int i = 0; i < visits; i++)
        {
            random = random * 1664525 + 1013904223;
            int key = (int)(random >> 8) % KeysEach * Workers + worker;
            int[] scratch = Enumerable.Range(key, 40).ToArray();
            Sessions[key] = new Session(Sessions.TryGetValue(key, out Session old) ? old.Visits + 1 : 1, scratch[..4]);
            long now = i % 64 == 0 ? Stopwatch.GetTimestamp() : last;
            Longest[worker] = Math.Max(Longest[worker], now - last);
            last = now;
        }
    }

    static void Main(string[] args)
    {
        int visits = args.Length > 0 ? int.Parse(args[0]) : 800_000;
        for (int i = 0; i < 500; i++)
            new Thread(() => Sleep(40, new string('s', 10)), 256 << 10).Start();
        Thread[] threads = Enumerable.Range(0, Workers).Select(worker => new Thread(() => Work(worker, visits))).ToArray();
        Array.ForEach(threads, thread => thread.Start());
        Array.ForEach(threads, thread => thread.Join());
        Done.Set();
        Console.WriteLine($"{Sessions.Count} sessions, {Sessions.Values.Sum(session => session.Visits)} visits");
        Console.Error.WriteLine($"max stall {Longest.Max() * 1000.0 / Stopwatch.Frequency:F2} ms");
    }
}
