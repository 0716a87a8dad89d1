// Callbacks whose arguments are a few scalars: narrow ones are widened, and each class of register is counted apart.
using System;
using System.Runtime.InteropServices;

static unsafe class Program
{
    const string Lib = "scalar_callbacks";
    [DllImport(Lib)] static extern int call_narrow(delegate* unmanaged<sbyte, byte, short, ushort, int> callback);
    [DllImport(Lib)] static extern int call_index(delegate* unmanaged<uint, sbyte> callback);
    [DllImport(Lib)] static extern double call_mixed(delegate* unmanaged<double, int, double, nint, double> callback);
    [DllImport(Lib)] static extern float call_six(delegate* unmanaged<float, long, float, int, double, int, float> callback);
    [DllImport(Lib)] static extern long call_seven(delegate* unmanaged<int, int, int, int, int, int, int, long> callback);

    static readonly sbyte[] table = [1, 2, -3];

    [UnmanagedCallersOnly]
    static int Narrow(sbyte a, byte b, short c, ushort d)
    {
        Console.WriteLine($"{(long)a} {(long)b} {(long)c} {(long)d}");
        return a + b + c + d;
    }

    [UnmanagedCallersOnly] static sbyte Index(uint index) => table[index];
    [UnmanagedCallersOnly] static double Mixed(double a, int b, double c, nint d) => a * b + c * d;
    [UnmanagedCallersOnly] static float Six(float a, long b, float c, int d, double e, int f) => (float)(a + (b >> 30) + c * d + e * 10 + f * 100);
    [UnmanagedCallersOnly] static long Seven(int a, int b, int c, int d, int e, int f, int g) => long.Parse($"1000{a}{b}{c}{d}{e}{f}{g}");

    static void Main() =>
        Console.WriteLine($"{call_narrow(&Narrow)} {call_index(&Index)} {call_mixed(&Mixed)} {call_six(&Six)} {call_seven(&Seven)}");
}
