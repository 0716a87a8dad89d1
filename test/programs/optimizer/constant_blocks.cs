// initblk, cpblk and the clearing of spans with a constant size are done in line. They write those bytes and no others,
// fault on null, and keep references alive. Math functions that are hoisted or folded give what a call gives.
using System;
using System.Runtime.CompilerServices;

interface ISize { static abstract uint Bytes { get; } }
struct One : ISize { public static uint Bytes => 1; }
struct Plus<A, B> : ISize where A : ISize where B : ISize { public static uint Bytes => A.Bytes + B.Bytes; }
struct Twice<A> : ISize where A : ISize { public static uint Bytes => 2 * A.Bytes; }
struct Names { public string First, Second, Third; public long Number; }

static class Program
{
    const MethodImplOptions Apart = MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization;

    [MethodImpl(Apart)] static void Fill<S>(ref byte to, byte value) where S : ISize => Unsafe.InitBlockUnaligned(ref to, value, S.Bytes);
    [MethodImpl(Apart)] static void Mark<S>(ref byte to) where S : ISize => Unsafe.InitBlockUnaligned(ref to, 0xA5, S.Bytes);
    [MethodImpl(Apart)] static void Clear<S>(byte[] to) where S : ISize => to.AsSpan(3, (int)S.Bytes).Clear();
    [MethodImpl(Apart)] static void Copy<S>(ref byte to, ref byte from) where S : ISize => Unsafe.CopyBlockUnaligned(ref to, ref from, S.Bytes);
    [MethodImpl(Apart)] static void Move<S>(byte[] bytes) where S : ISize => bytes.AsSpan(1, (int)S.Bytes).CopyTo(bytes.AsSpan(4));

    static uint HashAfter(Action<byte[]> change)
    {
        var bytes = new byte[700];
        for (int i = 0; i < bytes.Length; i++)
            bytes[i] = (byte)(i * 7 + 1);
        change(bytes);
        uint hash = 0;
        foreach (byte b in bytes)
            hash = hash * 31 + b;
        return hash;
    }

    static bool Faults(Action action)
    {
        try { action(); return false; } catch (NullReferenceException) { return true; }
    }

    static void Try<S>() where S : ISize =>
        Console.WriteLine($"{S.Bytes}: {HashAfter(b => Fill<S>(ref b[1], 200))} {HashAfter(b => Mark<S>(ref b[2]))} " +
                          $"{HashAfter(Clear<S>)} {HashAfter(b => Copy<S>(ref b[5], ref b[350]))} {HashAfter(Move<S>)} " +
                          $"{Faults(() => Mark<S>(ref Unsafe.NullRef<byte>()))} " +
                          $"{Faults(() => Copy<S>(ref (new byte[300])[0], ref Unsafe.NullRef<byte>()))}");

    static void TryAround<S>() where S : ISize
    {
        Try<S>();
        Try<Plus<S, One>>();
    }

    [MethodImpl(Apart)]
    static string CopyReferences(int number)
    {
        Names from = new() { First = "a" + number, Second = "b" + number, Third = "c" + number, Number = number }, to = default;
        for (int i = 0; i < 3; i++)
        {
            Unsafe.CopyBlock(ref Unsafe.As<Names, byte>(ref to), ref Unsafe.As<Names, byte>(ref from), (uint)Unsafe.SizeOf<Names>());
            GC.Collect();
        }
        return to.First + to.Second + to.Third + to.Number;
    }

    [MethodImpl(Apart)] static double Hide(double x) => x;

    [MethodImpl(Apart)]
    static bool MathAgrees(double x)
    {
        bool agrees = Math.Pow(1.7, 2.5) == Math.Pow(Hide(1.7), 2.5) && MathF.Sin(0.3f) == MathF.Sin((float)Hide(0.3f)) &&
                      MathF.Atan2(1, 3) == MathF.Atan2((float)Hide(1), 3);
        for (int i = 0; i < 10; i++)
            agrees &= Math.Exp(x) + Math.Cos(x + i) * Math.Sin(x + i) + x % 0.3 ==
                      Math.Exp(Hide(x)) + Math.Cos(Hide(x + i)) * Math.Sin(Hide(x + i)) + Hide(x) % 0.3;
        return agrees;
    }

    static void Main()
    {
        TryAround<Twice<One>>();
        TryAround<Twice<Twice<Twice<One>>>>();
        TryAround<Twice<Twice<Twice<Twice<One>>>>>();
        TryAround<Twice<Twice<Twice<Twice<Plus<Twice<One>, One>>>>>>();
        TryAround<Twice<Twice<Twice<Twice<Twice<Twice<Twice<One>>>>>>>>();
        TryAround<Twice<Twice<Twice<Twice<Twice<Twice<Twice<Twice<One>>>>>>>>>();
        Console.WriteLine(CopyReferences(42));
        Console.WriteLine(MathAgrees(0.77));
    }
}
