// An object's lock and hash code survive every order of hashing, deep recursion, contention and collection.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Threading;

var random = new Random(7);
object[] objects = [.. Enumerable.Range(0, 40).Select(_ => new object()), "a literal", typeof(string)];
var depths = new int[objects.Length];
var hashes = new Dictionary<int, int>();
int faults = 0;
for (int step = 0; step < 4000; step++)
{
    int i = random.Next(objects.Length);
    switch (random.Next(100))
    {
    case < 35:
        for (int n = random.Next(10) == 0 ? 300 : 1; n > 0; n--, depths[i]++)
            Monitor.Enter(objects[i]);
        break;
    case < 80:
        for (int n = random.Next(2) == 0 ? depths[i] : Math.Min(depths[i], 1); n > 0; n--, depths[i]--)
            Monitor.Exit(objects[i]);
        break;
    case < 90:
        int hash = RuntimeHelpers.GetHashCode(objects[i]);
        faults += hashes.TryAdd(i, hash) || hashes[i] == hash ? 0 : 1;
        break;
    case < 98:
        faults += depths[i] > 0 && Monitor.Wait(objects[i], 0) ? 1 : 0;
        break;
    default:
        GC.Collect(random.Next(3));
        break;
    }
    faults += Monitor.IsEntered(objects[i]) == depths[i] > 0 ? 0 : 1;
}
var other = new Thread(() => faults += objects.Where((o, i) => Monitor.TryEnter(o) != (depths[i] == 0)).Count());
other.Start();
other.Join();
Console.WriteLine($"faults on one thread: {faults}");

Counter[] counters = [.. Enumerable.Range(0, 3).Select(_ => new Counter())];
Thread[] workers = [.. Enumerable.Range(0, 4).Select(seed => new Thread(() =>
{
    var own = new Random(seed);
    for (int step = 0; step < 20_000; step++)
    {
        Counter counter = counters[own.Next(counters.Length)];
        while (!Monitor.TryEnter(counter, own.Next(3) - 1))
            counter.GetHashCode();
        int seen = counter.Value;
        if (own.Next(2000) == 0)
            GC.Collect(0);
        counter.Value = seen + 1;
        if (own.Next(500) == 0)
            Monitor.Wait(counter, 1);
        Monitor.Pulse(counter);
        Monitor.Exit(counter);
    }
}))];
Array.ForEach(workers, worker => worker.Start());
Array.ForEach(workers, worker => worker.Join());
Console.WriteLine($"counted under contention: {counters.Sum(counter => counter.Value)}");

class Counter
{
    public int Value;
}
