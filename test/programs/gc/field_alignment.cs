// 64-bit fields of boxes and classes are 8-byte aligned, and keep that and their values through every collection.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

enum Wide : long { }
struct Pair { public int Tag; public long Value; }
struct Linked { public string Text; public long Value; }
[InlineArray(12_000)] struct Many { long first; }
struct Huge { public string Text; public Many Values; }

class Automatic { public int Tag; public long Value; }
[StructLayout(LayoutKind.Sequential)] class Sequential { public int Tag; public long Value; }
[StructLayout(LayoutKind.Sequential)] class Narrow { public int Tag; }
[StructLayout(LayoutKind.Sequential)] class Widened : Narrow { public long Value; }
[StructLayout(LayoutKind.Sequential)] class WithText { public string Text; public long Value; }
[StructLayout(LayoutKind.Explicit)] class Explicit { [FieldOffset(0)] public string Text; [FieldOffset(8)] public long Value; }
class Derived : Sequential { public byte Small; public long More; public Derived Clone() => (Derived)MemberwiseClone(); }

class Finalizable : Sequential
{
    public static int Intact;
    ~Finalizable() { if (Program.IsAligned(ref Value) && Value == -1) Interlocked.Increment(ref Intact); }
}

static unsafe class Program
{
    delegate ref long Field(object holder);
    record Kind(string Name, Func<object> Make, Field Field, Func<object, string> Text = null, int Count = 40);
    record Sample(Kind Kind, object Holder, long Value, int Hash);

    static string NewText() => new('t', 3);

    static readonly Kind[] kinds =
    {
        new("long", () => 0L, o => ref Unsafe.Unbox<long>(o)),
        new("double", () => 0.0, o => ref Unsafe.As<double, long>(ref Unsafe.Unbox<double>(o))),
        new("enum", () => (Wide)0, o => ref Unsafe.As<Wide, long>(ref Unsafe.Unbox<Wide>(o))),
        new("nullable", () => (long?)0, o => ref Unsafe.Unbox<long>(o)),
        new("struct", () => new Pair(), o => ref Unsafe.Unbox<Pair>(o).Value),
        new("struct with a reference", () => new Linked { Text = NewText() }, o => ref Unsafe.Unbox<Linked>(o).Value,
            o => Unsafe.Unbox<Linked>(o).Text),
        new("large struct", NewHuge, o => ref Unsafe.Unbox<Huge>(o).Values[11_999], o => Unsafe.Unbox<Huge>(o).Text, 2),
        new("array", () => new Pair[3], o => ref ((Pair[])o)[1].Value),
        new("automatic", () => new Automatic(), o => ref ((Automatic)o).Value),
        new("sequential", () => new Sequential(), o => ref ((Sequential)o).Value),
        new("sequential, narrow base", () => new Widened(), o => ref ((Widened)o).Value),
        new("sequential with a reference", () => new WithText { Text = NewText() }, o => ref ((WithText)o).Value,
            o => ((WithText)o).Text),
        new("explicit", () => new Explicit { Text = NewText() }, o => ref ((Explicit)o).Value, o => ((Explicit)o).Text),
        new("inherited field", () => new Derived(), o => ref ((Derived)o).Value),
        new("derived field of a clone", () => new Derived().Clone(), o => ref ((Derived)o).More),
        new("finalizable", () => new Finalizable(), o => ref ((Finalizable)o).Value),
    };

    static object NewHuge()
    {
        object box = RuntimeHelpers.GetUninitializedObject(typeof(Huge));
        Unsafe.Unbox<Huge>(box).Text = NewText();
        return box;
    }

    public static bool IsAligned(ref long field) => (nuint)Unsafe.AsPointer(ref field) % 8 == 0;

    static void Check(string when, List<Sample> samples)
    {
        var faults = new SortedSet<string>(StringComparer.Ordinal);
        foreach (var (kind, holder, value, hash) in samples)
        {
            if (!IsAligned(ref kind.Field(holder)))
                faults.Add(kind.Name + " is misaligned");
            else if (Interlocked.Read(ref kind.Field(holder)) != value || RuntimeHelpers.GetHashCode(holder) != hash ||
                     kind.Text != null && kind.Text(holder) != "ttt")
                faults.Add(kind.Name + " has changed");
        }
        Console.WriteLine($"{when}: {samples.Count} objects, faults: [{string.Join(", ", faults)}]");
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static ref long Orphan() => ref new Sequential { Value = 77 }.Value;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Abandon()
    {
        for (int i = 0; i < 10; i++)
            new Finalizable().Value = -1;
    }

    static void Main()
    {
        var samples = new List<Sample>();
        for (int i = 0; i < 40; i++)
            foreach (Kind kind in kinds)
            {
                if (i >= kind.Count)
                    continue;
                GC.KeepAlive(new byte[i]);
                object holder = kind.Make();
                long value = kind.Field(holder) = 0x100000001 * (samples.Count + 1);
                samples.Add(new(kind, holder, value, RuntimeHelpers.GetHashCode(holder)));
            }
        ref long orphan = ref Orphan();
        Check("new", samples);

        var pinned = new Sequential { Value = 88 };
        fixed (long* address = &pinned.Value)
        {
            GC.Collect(0);
            Check("after a young collection", samples);
            for (int round = 0; round < 3; round++)
            {
                int index = 0;
                samples.RemoveAll(sample => ++index % 5 == 0 && sample.Kind.Count > 2);
                GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true);
                Check("after a compaction", samples);
            }
            Console.WriteLine($"pinned: {address == Unsafe.AsPointer(ref pinned.Value)} {IsAligned(ref *address)} {*address}");
        }
        Console.WriteLine($"held by a byref: {IsAligned(ref orphan)} {orphan}");

        Abandon();
        GC.Collect();
        GC.WaitForPendingFinalizers();
        Console.WriteLine($"finalized intact: {Finalizable.Intact}");
    }
}
