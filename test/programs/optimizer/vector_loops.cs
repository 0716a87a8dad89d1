// Versioned, vectorized and unrolled loops give what the plain ones would: with overlapping spans, with an exception at
// the right element, at the end of readable memory, and while another thread keeps moving the arrays.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

struct Pixel { public byte Red, Green, Blue; }

static unsafe class Program
{
    const MethodImplOptions Apart = MethodImplOptions.NoInlining;

    [MethodImpl(Apart)] static void Add(Span<int> to, ReadOnlySpan<int> from) { for (int i = 0; i < to.Length; i++) to[i] = from[i] + 1; }
    [MethodImpl(Apart)] static void AddDown(Span<int> to, ReadOnlySpan<int> from) { for (int i = to.Length - 1; i >= 0; i--) to[i] = from[i] + 1; }
    [MethodImpl(Apart)] static void Widen(Span<ushort> to, ReadOnlySpan<byte> from) { for (int i = 0; i < to.Length; i++) to[i] = from[i]; }
    [MethodImpl(Apart)] static void Axpy(double[] y, double[] x, double a, int n) { for (int i = 0; i < n; i++) y[i] += a * x[i]; }
    [MethodImpl(Apart)] static void Double(List<int> list) { for (int i = 0; i < list.Count; i++) list[i] *= 2; }
    [MethodImpl(Apart)] static void Prefix(long[] a) { for (int i = 1; i < a.Length; i++) a[i] += a[i - 1]; }
    [MethodImpl(Apart)] static long Sum(byte[] a) { long s = 0; foreach (byte b in a) s += b; return s; }
    [MethodImpl(Apart)] static int Greens(Pixel[] a) { int s = 0; foreach (Pixel p in a) s += p.Green; return s; }
    [MethodImpl(Apart)] static int Find(ReadOnlySpan<byte> a, byte x) { for (int i = 0; i < a.Length; i++) if (a[i] == x) return i; return -1; }
    [MethodImpl(Apart)] static int Length(byte* text, int most) { int i = 0; while (i < most && text[i] != 0) i++; return i; }

    [DllImport("libc")] static extern byte* mmap(void* at, nuint size, int protection, int flags, int file, nint offset);
    [DllImport("libc")] static extern int mprotect(void* at, nuint size, int protection);

    static uint hash;

    static void Mix<T>(Span<T> items) where T : struct
    {
        foreach (byte b in MemoryMarshal.AsBytes(items))
            hash = hash * 31 + b;
    }

    static void Overlaps()
    {
        for (int shift = -40; shift <= 40; shift++)
        {
            var bytes = new byte[1000];
            for (int i = 0; i < bytes.Length; i++)
                bytes[i] = (byte)(i * i);
            Span<int> to = MemoryMarshal.Cast<byte, int>(bytes.AsSpan(200, 400)), from = MemoryMarshal.Cast<byte, int>(bytes.AsSpan(200 + shift, 400));
            Add(to, from);
            AddDown(to, from);
            Widen(MemoryMarshal.Cast<byte, ushort>(bytes.AsSpan(300, 200)), bytes.AsSpan(300 + 5 * shift));
            Mix<byte>(bytes);
        }
    }

    static void Exceptions()
    {
        for (int length = 90; length < 110; length++)
        {
            double[] y = new double[100], x = new double[length];
            for (int i = 0; i < length; i++)
                x[i] = 1.0 / (i + 1);
            try { Axpy(y, length == 95 ? null : x, 0.1, length == 105 ? 101 : 100); }
            catch (Exception e) { hash += (uint)e.GetType().Name.Length; }
            Mix<double>(y);
        }
    }

    static string ChangeWhileEnumerating()
    {
        var list = new List<int>(new int[64]);
        try { foreach (int item in list) Double(list); return "unnoticed"; }
        catch (InvalidOperationException) { return "noticed"; }
    }

    static int AtEndOfMemory(byte* end)
    {
        int total = 0;
        for (int length = 1; length < 200; length++)
            total += Find(new Span<byte>(end - length, length), 0) + Find(new Span<byte>(end - length, length), 9) + Length(end - length, int.MaxValue);
        return total;
    }

    static long WhileMoving()
    {
        var bytes = new byte[70_001];
        var pixels = new Pixel[20_003];
        var longs = new long[5_000];
        Array.Fill(bytes, (byte)255);
        Array.Fill(pixels, new Pixel { Green = 3 });
        Array.Fill(longs, 2);
        Prefix(longs);
        return Sum(bytes) + Greens(pixels) + Find(bytes, 0) + longs[^1];
    }

    static void Main()
    {
        int page = Environment.SystemPageSize;
        byte* memory = mmap(null, (nuint)(2 * page), 3, 0x22, -1, 0);
        mprotect(memory + page, (nuint)page, 0);
        new Span<byte>(memory, page - 1).Fill(1);
        bool done = false;
        var mover = new Thread(() => { while (!Volatile.Read(ref done)) { GC.Collect(0); Thread.Sleep(1); } });
        mover.Start();
        var answers = new HashSet<string>();
        for (int round = 0; round < 60; round++)
        {
            hash = 0;
            Overlaps();
            Exceptions();
            answers.Add($"{hash} {ChangeWhileEnumerating()} {AtEndOfMemory(memory + page)} {WhileMoving()}");
        }
        Volatile.Write(ref done, true);
        mover.Join();
        Console.WriteLine(string.Join("\n", answers));
    }
}
