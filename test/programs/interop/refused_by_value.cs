// Values that C would lay out or pass otherwise than managed code are refused, at any depth in a struct.
using System;
using System.Runtime.InteropServices;
using System.Runtime.Intrinsics;

static class Program
{
    [DllImport("libc")] static extern int getpid(Int128 ignored);
    [DllImport("libc")] static extern int getpid(HoldsInt128 ignored);
    [DllImport("libc")] static extern int getpid(PackedInt128 ignored);
    [DllImport("libc")] static extern int getpid(Vector64<int> ignored);
    [DllImport("libc")] static extern int getpid(Vector128<int> ignored);
    [DllImport("libc")] static extern int getpid(Vector256<int> ignored);
    [DllImport("libc")] static extern int getpid(System.Numerics.Vector<int> ignored);
    [DllImport("libc")] static extern int getpid(int? ignored);
    [DllImport("libc")] static extern int getpid(Automatic ignored);
    [DllImport("libc")] static extern int getpid(HoldsAutomatic ignored);
    [DllImport("libc")] static extern int getpid(DateTime ignored);
    [DllImport("libc")] static extern int getpid(Half ignored);
    [DllImport("libc")] static extern int getpid(Guid ignored);
    [DllImport("libc")] static extern int getpid(TwoVectors ignored);

    static void Try<T>(Func<T, int> call)
    {
        try
        {
            Console.WriteLine($"{typeof(T).Name}: {call(default) == Environment.ProcessId}");
        }
        catch (Exception e) when (e is MarshalDirectiveException or TypeLoadException)
        {
            Console.WriteLine($"{typeof(T).Name}: {e.GetType().Name}");
        }
    }

    static void Main()
    {
        Try<Int128>(value => getpid(value));
        Try<HoldsInt128>(value => getpid(value));
        Try<PackedInt128>(value => getpid(value));
        Try<Vector64<int>>(value => getpid(value));
        Try<Vector128<int>>(value => getpid(value));
        Try<Vector256<int>>(value => getpid(value));
        Try<System.Numerics.Vector<int>>(value => getpid(value));
        Try<int?>(value => getpid(value));
        Try<Automatic>(value => getpid(value));
        Try<HoldsAutomatic>(value => getpid(value));
        Try<DateTime>(value => getpid(value));
        Try<Half>(value => getpid(value));
        Try<Guid>(value => getpid(value));
        Try<TwoVectors>(value => getpid(value));
    }
}

record struct TwoVectors(Vector128<float> A, Vector128<float> B);
record struct HoldsInt128(int A, UInt128 B);
[StructLayout(LayoutKind.Sequential, Pack = 8)] record struct PackedInt128(Int128 A);
[StructLayout(LayoutKind.Auto)] record struct Automatic(int A, long B);
record struct HoldsAutomatic(Automatic A);
