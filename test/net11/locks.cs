// .NET 11 takes thin locks in its own IL. They must turn into Locks without losing their owner, count or hash code.
using System;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Threading;

static class Program
{
    static bool IsFreeElsewhere(object gate)
    {
        bool taken = false;
        var thread = new Thread(() =>
        {
            if (taken = Monitor.TryEnter(gate))
                Monitor.Exit(gate);
        });
        thread.Start();
        thread.Join();
        return taken;
    }

    static void Nest(string name, int depth, Action<object> inflate)
    {
        object gate = new();
        for (int i = 0; i < depth; i++)
            Monitor.Enter(gate);
        inflate(gate);
        GC.Collect();
        int hash = RuntimeHelpers.GetHashCode(gate);
        GC.Collect();
        for (int i = 1; i < depth; i++)
            Monitor.Exit(gate);
        Console.Write($"{name} at {depth}: {Monitor.IsEntered(gate)} {IsFreeElsewhere(gate)}");
        Monitor.Exit(gate);
        GC.Collect();
        Console.WriteLine($", then {Monitor.IsEntered(gate)} {IsFreeElsewhere(gate)} {hash == RuntimeHelpers.GetHashCode(gate)}");
    }

    static void Main()
    {
        foreach (int depth in new[] { 1, 3, 64, 65, 300 })
        {
            Nest("hash", depth, _ => { });
            Nest("wait", depth, gate => Monitor.Wait(gate, 1));
        }

        object[] gates = Enumerable.Range(0, 2000).Select(_ => new object()).ToArray();
        int[] counts = new int[gates.Length];
        Thread[] threads = Enumerable.Range(0, 4).Select(id => new Thread(() =>
        {
            for (int i = 0; i < gates.Length; i++)
            {
                for (int turn = 0; turn < 20; turn++)
                    lock (gates[i])
                        counts[i]++;
                if (i % 4 == id)
                    RuntimeHelpers.GetHashCode(gates[i]);
                if (i % 500 == id)
                    GC.Collect();
            }
        })).ToArray();
        Array.ForEach(threads, thread => thread.Start());
        Array.ForEach(threads, thread => thread.Join());
        Console.WriteLine(counts.All(count => count == 80));
    }
}
