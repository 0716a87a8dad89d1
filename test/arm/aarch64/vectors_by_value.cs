// A struct of up to four equal vectors goes to C in vector registers, and comes back in them. A bare vector is refused.
using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Intrinsics;

record struct One(Vector128<float> A);
record struct Two(Vector128<int> A, Vector128<int> B);
record struct Four(Two Low, Two High);
record struct Five(Four Rest, Vector128<int> Last);
record struct Halves(Vector64<int> A, Vector64<short> B, Vector64<float> C);
record struct WithDouble(Vector64<int> A, double B);
record struct Unequal(Vector64<int> A, Vector128<int> B);
record struct Wide(Vector256<int> Low, Vector256<int> High);
record struct AfterByte<T>(byte First, T Second);
[InlineArray(4)] struct Repeated { Vector128<int> element; }

static unsafe class Program
{
    const string Lib = "vectors_by_value";

    delegate Four Callback(Four a, Halves h, One one, Four b, double last);

    [DllImport(Lib)] static extern One scale(double by, One one);
    [DllImport(Lib, EntryPoint = "scale")] static extern One ScaleBare(double by, Vector128<float> one);
    [DllImport(Lib)] static extern Four combine(float first, Four a, long n, Four b, One c, double last);
    [DllImport(Lib)] static extern Wide combine(float first, Wide a, long n, Repeated b, One c, double last);
    [DllImport(Lib)] static extern Five reverse(Five five);
    [DllImport(Lib)] static extern Halves twice(Halves h);
    [DllImport(Lib)] static extern WithDouble with_double(WithDouble w, Unequal u);
    [DllImport(Lib)] static extern Four call_back(delegate* unmanaged<Four, Halves, One, Four, double, Four> function, Four a, Halves h);
    [DllImport(Lib)] static extern Four call_back(Callback function, Four a, Halves h);

    static Vector128<int> From(int first) => Vector128.CreateSequence(first, 1);

    static Four FourFrom(int first) => new(new(From(first), From(first + 4)), new(From(first + 8), From(first + 12)));

    static Four Managed(Four a, Halves h, One one, Four b, double last)
    {
        Console.WriteLine($"{a}\n{h}\n{one}\n{b}\n{last}");
        return FourFrom(50);
    }

    [UnmanagedCallersOnly]
    static Four Unmanaged(Four a, Halves h, One one, Four b, double last) => Managed(a, h, one, b, last);

    static void Main()
    {
        var one = new One(Vector128.Create(1f, 2, 3, 4));
        var halves = new Halves(Vector64.Create(1, 2), Vector64.Create((short)3, 4, 5, 6), Vector64.Create(7f, 8));
        Four a = FourFrom(0), b = FourFrom(100);
        Console.WriteLine(scale(1.5, one));
        Console.WriteLine(combine(2, a, 3, b, one, 1000));
        Console.WriteLine(combine(2, Unsafe.As<Four, Wide>(ref a), 3, Unsafe.As<Four, Repeated>(ref b), one, 1000));
        Console.WriteLine(reverse(new Five(a, From(16))));
        Console.WriteLine(twice(halves));
        Console.WriteLine(with_double(new(Vector64.Create(1, 2), 0.5), new(Vector64.Create(10, 20), From(100))));
        Console.WriteLine(call_back(&Unmanaged, a, halves));
        Console.WriteLine(call_back(Managed, a, halves));
        var pointer = (delegate* unmanaged<double, One, One>)NativeLibrary.GetExport(NativeLibrary.Load(Lib, typeof(One).Assembly, null), "scale");
        Console.WriteLine(pointer(2, one));
        Console.WriteLine($"{sizeof(AfterByte<Vector64<int>>)} {sizeof(AfterByte<Vector128<int>>)} {sizeof(AfterByte<Vector256<int>>)} {sizeof(AfterByte<Vector512<int>>)}");
        try { ScaleBare(1, one.A); }
        catch (MarshalDirectiveException) { Console.WriteLine("a bare vector is refused"); }
    }
}
