// Long counted loops are cut into strips. They make the same turns as before, in each direction, with each kind of test
// and near the edges of their counter's type, while another thread keeps moving the objects.
using System;
using System.Runtime.CompilerServices;
using System.Threading;

static unsafe class Program
{
    const MethodImplOptions Apart = MethodImplOptions.NoInlining;

    [MethodImpl(Apart)] static long Below(int a, int b) { long s = 0; for (int i = a; i < b; i++) s = s * 3 + i; return s; }
    [MethodImpl(Apart)] static long UpTo(int a, int b) { long s = 0; for (int i = a; i <= b; i++) s = s * 3 + i; return s; }
    [MethodImpl(Apart)] static long BySeven(int a, int b) { long s = 0; for (int i = a; b > i; i += 7) s = s * 3 + i; return s; }
    [MethodImpl(Apart)] static long Until(int a, int b) { long s = 0; for (int i = a; i != b; i++) s = s * 3 + i; return s; }
    [MethodImpl(Apart)] static long Above(int a, int b) { long s = 0; for (int i = b; i > a; i--) s = s * 3 + i; return s; }
    [MethodImpl(Apart)] static long DownTo(int a, int b) { long s = 0; for (int i = b; i >= a; i -= 3) s = s * 3 + i; return s; }
    [MethodImpl(Apart)] static long Before(int a, int b) { long s = 0; while (b-- != a) s = s * 3 + b; return s; }
    [MethodImpl(Apart)] static long Unsigned(uint a, uint b) { long s = 0; for (uint i = a; i <= b; i += 2) s = s * 3 + i; return s; }
    [MethodImpl(Apart)] static long UnsignedDown(uint a, uint b) { long s = 0; for (uint i = b; i >= a; i -= 8) s = s * 3 + i; return s; }
    [MethodImpl(Apart)] static long Native(nint a, nint b) { long s = 0; for (nint i = a; i < b; i += 16) s = s * 3 + i; return s; }

    [MethodImpl(Apart)]
    static long Branching(int a, int b)
    {
        long s = 0;
        for (int i = a; i < b; i++)
            if ((i & 3) == 0) s /= 3; else s = s * 5 + i;
        return s;
    }

    // The counter wraps round before the loop is left.
    [MethodImpl(Apart)]
    static long Wrapping(int a, int b)
    {
        long s = 0;
        int i = a;
        do { s = s * 3 + i; if (i == int.MinValue + 20_000) break; } while (++i <= b);
        return s;
    }

    [MethodImpl(Apart)]
    static long ByReference(int[] items)
    {
        long s = 0;
        ref int first = ref items[0], last = ref items[^1];
        for (ref int at = ref first; Unsafe.IsAddressLessThan(ref at, ref last); at = ref Unsafe.Add(ref at, 1))
            s = s * 3 + at++;
        for (ref int at = ref last; !Unsafe.AreSame(ref at, ref first); at = ref Unsafe.Add(ref at, -1))
            s = s * 3 + at;
        return s;
    }

    [MethodImpl(Apart)]
    static long Blocks(int size)
    {
        var bytes = new byte[size + 10];
        Unsafe.InitBlock(ref bytes[1], 7, (uint)size);
        for (int i = 0; i < bytes.Length; i += 1001)
            bytes[i] = (byte)(i >> 3);
        Unsafe.CopyBlock(ref bytes[size / 2 + 5], ref bytes[0], (uint)size / 2);
        long s = 0;
        foreach (byte b in bytes)
            s = s * 3 + b;
        return s;
    }

    static long All(int length)
    {
        long s = 0;
        foreach (int a in new[] { 0, 1, -length / 2, 8191, int.MinValue + 8, int.MaxValue - 8 - length })
        {
            int b = a + length;
            s = s * 31 + Below(a, b) + UpTo(a, b) + BySeven(a, b) + Until(a, b) + Above(a, b) + DownTo(a, b) + Before(a, b);
            s = s * 31 + Branching(a, b);
        }
        foreach (uint a in new uint[] { 8, 0x7FFFFFFFu - (uint)length / 2, uint.MaxValue - 2 - (uint)length })
            s = s * 31 + Unsigned(a, a + (uint)length) + UnsignedDown(a, a + (uint)length);
        return s + Native(-length, 20 * length) + Until(int.MaxValue - length, int.MinValue + length) +
               ByReference(new int[length + 1]) + Blocks(10 * length);
    }

    static volatile bool done;

    static void Main()
    {
        for (int i = 0; i < 1500; i++)
            All(20);
        var collector = new Thread(() => { while (!done) { GC.Collect(0); Thread.Sleep(1); } });
        collector.Start();
        foreach (int length in new[] { 0, 1, 8190, 8191, 8192, 8193, 16384, 70_001, 200_000 })
            Console.WriteLine($"{length}: {All(length):x}");
        Console.WriteLine($"wrapping: {Wrapping(int.MaxValue - 50_000, int.MaxValue):x}");
        done = true;
    }
}
