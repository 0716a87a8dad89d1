// Checks that a blittable struct has one layout, managed and native, when it holds an inline array of elements with an unaligned Size.
using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

[StructLayout(LayoutKind.Sequential, Size = 12)] struct Twelve { public long A; public int B; }
[InlineArray(2)] struct Pair { Twelve element; }
[InlineArray(10)] struct Ten { Twelve element; }
[StructLayout(LayoutKind.Sequential, Size = 13)] struct Converted { public long A; public bool B; }
[InlineArray(10)] struct TenConverted { Converted element; }
struct Holder { public Pair Items; public int Last; }

static unsafe class Program
{
    static void Main()
    {
        var holder = new Holder { Last = 7 };
        Console.WriteLine("array sizes agree: " + (Marshal.SizeOf<Pair>() == sizeof(Pair)));
        Console.WriteLine("holder sizes agree: " + (Marshal.SizeOf<Holder>() == sizeof(Holder)));
        Console.WriteLine("field at OffsetOf: " + *(int*)((byte*)&holder + Marshal.OffsetOf<Holder>("Last")));
        Console.WriteLine("a longer array's sizes agree: " + (Marshal.SizeOf<Ten>() == sizeof(Ten)));
        Console.WriteLine("elements that need conversion: " + Marshal.SizeOf<TenConverted>());
    }
}
