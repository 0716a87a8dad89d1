// Small structs that need conversion go by value as C passes them, packed or not: to a function, back, and to a callback.
using System;
using System.Runtime.InteropServices;

#pragma warning disable CS0618 // Currency

[StructLayout(LayoutKind.Sequential, Pack = 1)] record struct Five(byte Kind, bool Flag);
[StructLayout(LayoutKind.Sequential, Pack = 1)] record struct Thirteen(byte Kind, bool Flag, double Weight);
[StructLayout(LayoutKind.Sequential, Pack = 1)] record struct AlignedAnyway(double Weight, bool Flag);
record struct Price([field: MarshalAs(UnmanagedType.Currency)] decimal Value);

[StructLayout(LayoutKind.Sequential, Pack = 1)]
struct Floats
{
    [MarshalAs(UnmanagedType.ByValArray, SizeConst = 3)] public float[] Items;
    public override string ToString() => string.Join(" ", Items);
}

static class Program
{
    const string Library = "packed_by_value";

    delegate Five StepFive(int before, Five value, double after);
    delegate Thirteen StepThirteen(int before, Thirteen value, double after);
    delegate AlignedAnyway StepAligned(int before, AlignedAnyway value, double after);
    delegate Floats StepFloats(int before, Floats value, double after);
    delegate Price StepPrice(int before, Price value, double after);

    [DllImport(Library)] static extern Five step_five(int before, Five value, double after);
    [DllImport(Library)] static extern Thirteen step_thirteen(int before, Thirteen value, double after);
    [DllImport(Library)] static extern AlignedAnyway step_aligned(int before, AlignedAnyway value, double after);
    [DllImport(Library)] static extern Floats step_floats(int before, Floats value, double after);
    [DllImport(Library)] static extern Price step_price(int before, Price value, double after);

    [DllImport(Library)] static extern Five relay_five(StepFive step, Five value);
    [DllImport(Library)] static extern Thirteen relay_thirteen(StepThirteen step, Thirteen value);
    [DllImport(Library)] static extern AlignedAnyway relay_aligned(StepAligned step, AlignedAnyway value);
    [DllImport(Library)] static extern Floats relay_floats(StepFloats step, Floats value);
    [DllImport(Library)] static extern Price relay_price(StepPrice step, Price value);

    static void Main()
    {
        Console.WriteLine(relay_five(step_five, new(10, false)));
        Console.WriteLine(relay_thirteen(step_thirteen, new(10, false, 0.5)));
        Console.WriteLine(relay_aligned(step_aligned, new(0.5, false)));
        Console.WriteLine(relay_floats(step_floats, new() { Items = [10, 20, 30] }));
        Console.WriteLine(relay_price(step_price, new(5)));
    }
}
