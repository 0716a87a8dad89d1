// One thread stores new objects in a variable of another, which sleeps through the collections in between.
using System;
using System.Runtime.CompilerServices;
using System.Threading;

static unsafe class ForeignStackStore
{
    static readonly SemaphoreSlim Ready = new(0), Done = new(0);
    static void* variable;
    static object sink;

    static void Sleep()
    {
        string text = "nothing";
        variable = Unsafe.AsPointer(ref text);
        Ready.Release();
        Done.Wait();
        Console.WriteLine(text);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Store(int round) => Unsafe.AsRef<string>(variable) = $"round {round}";

    static void Main()
    {
        var sleeper = new Thread(Sleep);
        sleeper.Start();
        Ready.Wait();
        Thread.Sleep(50);
        for (int round = 0; round < 3; round++)
        {
            GC.Collect();
            GC.Collect();
            Store(round);
            for (int i = 0; i < 50_000; i++)
                sink = new byte[100];
        }
        Done.Release();
        sleeper.Join();
    }
}
