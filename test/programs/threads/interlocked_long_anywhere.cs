// 64-bit Interlocked and Volatile operations are atomic in boxes and sequential classes too, whatever the pointer size.
using System;
using System.Linq;
using System.Runtime.InteropServices;
using System.Threading;

interface ICounter
{
    ref long Count { get; }
}

struct Boxed : ICounter
{
    long count;
    public ref long Count => ref System.Runtime.CompilerServices.Unsafe.AsRef(in count);
}

[StructLayout(LayoutKind.Sequential)]
class Sequential : ICounter
{
    long count;
    public ref long Count => ref count;
}

class Automatic : ICounter
{
    long count;
    public ref long Count => ref count;
}

static class Program
{
    const long BothHalves = 0x1_0000_0001;
    static int torn;

    static void Work(ICounter counter)
    {
        for (int i = 0; i < 20_000; i++)
        {
            Interlocked.Add(ref counter.Count, BothHalves);
            long seen;
            do
                seen = Volatile.Read(ref counter.Count);
            while (Interlocked.CompareExchange(ref counter.Count, seen + BothHalves, seen) != seen);
            if (seen % BothHalves != 0)
                Interlocked.Increment(ref torn);
        }
    }

    static void Main()
    {
        foreach (ICounter counter in new ICounter[] { new Boxed(), new Sequential(), new Automatic() })
        {
            var threads = Enumerable.Range(0, 3).Select(_ => new Thread(() => Work(counter))).ToList();
            threads.ForEach(thread => thread.Start());
            GC.Collect();
            threads.ForEach(thread => thread.Join());
            Console.WriteLine($"{counter}: {Interlocked.Exchange(ref counter.Count, 0) / BothHalves}, torn {torn}");
        }
    }
}
