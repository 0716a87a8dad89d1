// Single operations that depend on the VM's own code, where a slow path is easily left. test/warm.py times them.
using System;
using System.Collections;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text;

sealed class BenchmarkAttribute : Attribute;

public struct Pair
{
    public int Left, Right;
    static void Main() { }
}

public class Casts
{
    readonly object[] items =
    [
        1, 2L, 3.0, "four", new int[5], new string[6], new List<int>(), new List<string>(), new Queue<object>(), new object(),
        new Version(), new StringBuilder(), DateTime.UnixEpoch, new Hashtable(), Guid.Empty, new HashSet<int>(),
    ];
    readonly Type[] types = [typeof(IComparable), typeof(IEnumerable<object>), typeof(ValueType), typeof(string)];

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    int Count<T>()
    {
        int count = 0;
        foreach (object item in items)
            if (item is T) count++;
        return count;
    }

    [Benchmark] public int Interface() => Count<IComparable>();
    [Benchmark] public int VariantInterface() => Count<IEnumerable<object>>();
    [Benchmark] public int Array() => Count<object[]>();
    [Benchmark] public int Reflected() => types.Count(type => type.IsInstanceOfType(items[3]));
}

public class Blocks
{
    readonly byte[] source = new byte[8192], target = new byte[8192];

    [Benchmark] public void CopyToNeighbour() => source.CopyTo(target, 0);

    [Benchmark]
    public object GrowList()
    {
        var list = new List<long>(source.Length / 16);
        while (list.Capacity < source.Length)
        {
            CollectionsMarshal.SetCount(list, list.Capacity);
            list.Add(1);
        }
        return list;
    }
}

public class Division
{
    readonly UInt128 wide = new(0x0123_4567_89AB_CDEF, 0xFEDC_BA98_7654_3210), word = 0x1234_5678_9ABC_DEF1;
    readonly decimal price = 79228162514.264337593543950335m, shortRate = 1.07m, longRate = 1.0712345678901m;

    [Benchmark] public UInt128 WideByWord() => wide / word;
    [Benchmark] public UInt128 WideByWide() => wide / (wide >> 20);
    [Benchmark] public string WideToText() => wide.ToString();
    [Benchmark] public decimal DecimalByShort() => price / shortRate;
    [Benchmark] public decimal DecimalByLong() => price / longRate;
    [Benchmark] public decimal DecimalByWhole() => longRate / price;
    [Benchmark] public decimal DecimalRemainder() => price % longRate;
}

public class Reflecting
{
    public static Pair Shared;
    public Pair Own;
    public int Number;
    public string Name = "";
    readonly FieldInfo shared = typeof(Reflecting).GetField("Shared"), own = typeof(Reflecting).GetField("Own"),
        number = typeof(Reflecting).GetField("Number"), name = typeof(Reflecting).GetField("Name");
    readonly object pair = new Pair();
    readonly Type type = typeof(List<int>);

    static T New<T>() where T : new() => new();

    [Benchmark] public object NewClass() => New<List<int>>();
    [Benchmark] public int NewStructs() => New<Pair>().Left + New<DateTime>().Year + New<Guid>().GetHashCode();
    [Benchmark] public object NewFromType() => Activator.CreateInstance(type);
    [Benchmark] public object Uninitialized() => RuntimeHelpers.GetUninitializedObject(type);
    [Benchmark] public object Clone() => MemberwiseClone();
    [Benchmark] public object GetNumber() => number.GetValue(this);
    [Benchmark] public object GetStruct() => own.GetValue(this);
    [Benchmark] public object GetStaticStruct() => shared.GetValue(null);
    [Benchmark] public void SetString() => name.SetValue(this, "name");
    [Benchmark] public void SetStruct() => own.SetValue(this, pair);
    [Benchmark] public void SetStaticStruct() => shared.SetValue(null, pair);
}

public unsafe class Native
{
    delegate int Comparison(int* a, int* b);

    [DllImport("libc")] static extern void qsort(int* items, nint count, nint size, Comparison compare);
    [DllImport("libc")] static extern void qsort(int* items, nint count, nint size, delegate* unmanaged<int*, int*, int> compare);
    [DllImport("libc")] static extern nint strlen(StringBuilder text);
    [DllImport("libc")] static extern nint strcpy(StringBuilder to, string from);
    [DllImport("libc", CharSet = CharSet.Unicode)] static extern nint memchr(StringBuilder text, int value, nint size);

    readonly StringBuilder small = new("a short text", 32), path = new("/usr/local/share/doc", 260), page = new(4096);
    readonly Comparison comparison = (a, b) => *a - *b;

    [UnmanagedCallersOnly] static int Compare(int* a, int* b) => *a - *b;

    public Native() => Environment.SetEnvironmentVariable("SOME_SETTING_OF_THE_PROGRAM", "a value of it");

    [Benchmark] public void Callback() { int* items = stackalloc[] { 5, 3, 8, 1, 9, 2, 7, 4 }; qsort(items, 8, 4, &Compare); }
    [Benchmark] public void DelegateCallback() { int* items = stackalloc[] { 5, 3, 8, 1, 9, 2, 7, 4 }; qsort(items, 8, 4, comparison); }
    [Benchmark] public nint SmallBuilder() => strlen(small);
    [Benchmark] public nint PathBuilder() => strlen(path);
    [Benchmark] public nint FilledBuilder() => strcpy(page, "/usr/local/share/doc");
    [Benchmark] public nint WideBuilder() => memchr(path, 'd', 40);
    [Benchmark] public string Variable() => Environment.GetEnvironmentVariable("SOME_SETTING_OF_THE_PROGRAM");
    [Benchmark] public string MissingVariable() => Environment.GetEnvironmentVariable("DOTNET_NO_SUCH_SETTING");
}
