// Objects made from a type at run time, in numbers that use up many allocation buffers, and `new T()` for each kind of T.
using System;
using System.Reflection;
using System.Runtime.CompilerServices;

struct Plain { public long Number; public string Text; public override string ToString() => $"{Number} {Text ?? "null"}"; }
struct Constructed { public int Number; public Constructed() => Number = 7; public override string ToString() => $"{Number}"; }
struct Throwing { public Throwing() => throw new InvalidOperationException(); }
struct Noisy { static Noisy() => Console.WriteLine("Noisy's static constructor"); }
ref struct OnStack { public Span<byte> Bytes; }
class Node { public Node Next; public byte Mark = 3; }
class Aligned { public double Value = 0.5; }
class Finalized { public static int Count; ~Finalized() => Count++; }
class Holder { public Plain Plain; public short Short; public long? Maybe; }

static class Program
{
    const int Many = 20_000;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static T New<T>() where T : new(), allows ref struct => new();

    // Each turn must get zeros, not what the turn before left.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Fresh<T>(Func<T, long> read, T other) where T : new()
    {
        long sum = 0;
        for (int i = 0; i < Many; i++)
        {
            T value = new();
            sum += read(value);
            value = other;
            sum += read(value);
        }
        return sum;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Abandon()
    {
        for (int i = 0; i < 100; i++)
        {
            Activator.CreateInstance(typeof(Finalized));
            RuntimeHelpers.GetUninitializedObject(typeof(Finalized));
        }
    }

    static void Main()
    {
        Console.WriteLine($"{New<Plain>()}, {New<Constructed>()}, {New<byte>()}, {New<double>()}, {New<DayOfWeek>()}, " +
                          $"{New<int?>().HasValue}, {New<OnStack>().Bytes.Length}, {New<Noisy>()}, {New<Node>().Mark}");
        Console.WriteLine($"{Fresh(p => p.Number, new Plain { Number = 2 })} {Fresh(c => c.Number, default(Constructed))} {Fresh(n => n, 5L)}");
        try { New<Throwing>(); }
        catch (TargetInvocationException e) { Console.WriteLine(e.InnerException.GetType().Name); }

        Node list = null;
        var holder = new Holder();
        FieldInfo plain = typeof(Holder).GetField("Plain"), small = typeof(Holder).GetField("Short"), maybe = typeof(Holder).GetField("Maybe");
        long marks = 0, read = 0;
        double halves = 0;
        for (int i = 0; i < Many; i++)
        {
            var node = (Node)(i % 2 == 0 ? Activator.CreateInstance(typeof(Node)) : RuntimeHelpers.GetUninitializedObject(typeof(Node)));
            (node.Next, list) = (list, node);
            halves += New<Aligned>().Value;
            (holder.Plain.Number, holder.Short, holder.Maybe) = (i, (short)-i, i % 3 == 0 ? null : i);
            if (i % 100 == 0)
                read += ((Plain)plain.GetValue(holder)).Number + 2 * (short)small.GetValue(holder) + ((long?)maybe.GetValue(holder) ?? 1);
        }
        for (; list != null; list = list.Next) marks += list.Mark;
        Console.WriteLine($"{marks} {halves} {read}");

        Abandon();
        GC.Collect();
        GC.WaitForPendingFinalizers();
        Console.WriteLine($"finalized: {Finalized.Count}");
    }
}
