// A collection does not wait for another thread to finish sweeping a large array. One that did would always find the
// array's last byte written.
using System;
using System.Runtime.CompilerServices;
using System.Threading;

static class Program
{
    static void Counted(byte[] data, byte value)
    {
        for (int i = 0; i < data.Length; i++)
            data[i] = value;
    }

    static void ByReference(byte[] data, byte value)
    {
        ref byte at = ref data[0], last = ref data[^1];
        for (; Unsafe.IsAddressLessThan(ref at, ref last); at = ref Unsafe.Add(ref at, 1))
            at = value;
        last = value;
    }

    static void Uncounted(byte[] data, byte value)
    {
        data[^1] = 0;
        ref byte at = ref data[0];
        for (; at != 0; at = ref Unsafe.Add(ref at, 1))
            at = value;
        at = value;
    }

    static void Block(byte[] data, byte value) => Unsafe.InitBlock(ref data[0], value, (uint)data.Length);

    static bool IsInterrupted(Action<byte[], byte> sweep, byte[] data)
    {
        byte[] small = new byte[200];
        for (int i = 0; i < 3000; i++)
        {
            small.AsSpan().Fill(1);
            sweep(small, 2);
            if (i % 100 == 0)
                Thread.Sleep(1);
        }
        for (int round = 0; round < 100; round++)
        {
            data.AsSpan().Fill(1);
            var worker = new Thread(() => sweep(data, 2));
            worker.Start();
            while (Volatile.Read(ref data[100_000]) != 2) { }
            GC.Collect(0);
            bool isUnfinished = Volatile.Read(ref data[^100_000]) != 2;
            worker.Join();
            if (isUnfinished)
                return true;
        }
        return false;
    }

    static void Main()
    {
        var data = new byte[64 << 20];
        GC.Collect();
        foreach (var sweep in new Action<byte[], byte>[] { Counted, ByReference, Uncounted, Block })
            Console.WriteLine($"{sweep.Method.Name}: {IsInterrupted(sweep, data)}");
    }
}
