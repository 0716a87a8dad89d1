// Boxes and types that the importer only promises must behave like the real objects.
using System;
using System.Collections.Generic;
using System.Diagnostics.CodeAnalysis;
using System.Runtime.CompilerServices;

interface ICell
{
    [UnscopedRef] ref long Value { get; }
    [UnscopedRef] Span<long> AsSpan();
    [UnscopedRef] void Expose(out Span<long> span);
}

struct Cell : ICell
{
    public long First, Second;
    [UnscopedRef] public ref long Value => ref First;
    [UnscopedRef] public Span<long> AsSpan() => new Span<long>(ref Second);
    [UnscopedRef] public void Expose(out Span<long> span) => span = AsSpan();
}

enum Small : byte { One = 1 }
ref struct OnStack { }

static class Program
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static ref long IntoBox(long value) => ref ((ICell)new Cell { First = value }).Value;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static Span<long> SpanOfBox(long value) => ((ICell)new Cell { Second = value }).AsSpan();

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void ExposeBox(long value, out Span<long> span) => ((ICell)new Cell { Second = value }).Expose(out span);

    static void ReferencesIntoBoxes()
    {
        ref long first = ref IntoBox(1), second = ref IntoBox(2);
        Span<long> third = SpanOfBox(3), fourth = SpanOfBox(4);
        ExposeBox(5, out Span<long> fifth);
        ExposeBox(6, out Span<long> sixth);
        GC.Collect();
        Console.WriteLine($"{first} {second} {third[0]} {fourth[0]} {fifth[0]} {sixth[0]}");
    }

    static char Mark(bool answer) => answer ? '+' : '-';

    static void Ask<T>() where T : allows ref struct
    {
        Console.Write($"{typeof(T).Name}: {Mark(typeof(T).IsValueType)}{Mark(typeof(T).IsEnum)}");
        Console.Write($"{Mark(typeof(T).IsPrimitive)}{Mark(typeof(T).IsByRefLike)}{Mark(typeof(T).IsGenericType)} ");
        Console.Write($"{Mark(typeof(object).IsAssignableFrom(typeof(T)))}{Mark(typeof(T).IsAssignableTo(typeof(int)))}");
        Console.Write($"{Mark(typeof(T).IsAssignableTo(typeof(byte)))}{Mark(typeof(T).IsAssignableTo(typeof(Enum)))}");
        Console.Write($"{Mark(typeof(T).IsAssignableTo(typeof(ValueType)))}");
        Console.Write($"{Mark(typeof(T).IsAssignableTo(typeof(IComparable)))}");
        Console.WriteLine(Mark(typeof(T).IsAssignableTo(typeof(IEnumerable<object>))));
    }

    static unsafe void UnusualTypes()
    {
        Console.Write($"{Mark(typeof(void).IsValueType)}{Mark(typeof(int*).IsValueType)}");
        Console.Write($"{Mark(typeof(int*).IsPrimitive)}{Mark(typeof(delegate*<int, int>).IsValueType)}");
        Console.Write($"{Mark(typeof(delegate*<int, int>).IsGenericType)}{Mark(typeof(delegate*<int>).IsPrimitive)}");
        Console.Write($"{Mark(typeof(TypedReference).IsPrimitive)}{Mark(typeof(TypedReference).IsByRefLike)}");
        Console.Write($"{Mark(typeof(object).IsAssignableFrom(typeof(delegate*<int>)))}");
        Console.WriteLine($"{Mark(typeof(object).IsAssignableFrom(typeof(void)))}{Mark(typeof(List<>).IsGenericType)}");
    }

    static string Convert<TFrom, TTo>(TFrom value)
    {
        try { return $"[{(TTo)(object)value}]"; }
        catch (Exception e) { return e.GetType().Name; }
    }

    static void Main()
    {
        ReferencesIntoBoxes();
        Ask<int>(); Ask<uint>(); Ask<nint>(); Ask<Small>(); Ask<Enum>(); Ask<ValueType>(); Ask<int?>(); Ask<Small?>();
        Ask<OnStack>(); Ask<Span<int>>(); Ask<string[]>(); Ask<List<string>>(); Ask<List<int>>(); Ask<IComparable>();
        UnusualTypes();
        Console.WriteLine(string.Join(' ', Convert<int, int?>(1), Convert<int?, int>(2), Convert<int?, int>(null),
            Convert<int?, int?>(null), Convert<Small, byte>(Small.One), Convert<byte, Small?>(1), Convert<int, uint>(3),
            Convert<Small?, byte>(Small.One), Convert<char, ushort>('a'), Convert<bool, byte>(true),
            Convert<nint, long>(4), Convert<int?, IComparable>(5)));
    }
}
