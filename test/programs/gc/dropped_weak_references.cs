// A dropped WeakReference frees its handle, also where a class derives from it.
using System;
using System.Collections.Generic;
using System.Reflection;
using System.Runtime.CompilerServices;

class Derived(object target) : WeakReference(target)
{
    public static int Finalized;
    ~Derived() => Finalized++;
}

static class Program
{
    static readonly object target = new();

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Make(HashSet<nint> handles, Func<object> make)
    {
        for (int i = 0; i < 100; i++)
        {
            object weak = make();
            Type type = weak is WeakReference ? typeof(WeakReference) : weak.GetType();
            handles.Add((nint)type.GetField("_taggedHandle", BindingFlags.NonPublic | BindingFlags.Instance).GetValue(weak));
        }
    }

    static void Case(string label, Func<object> make)
    {
        var handles = new HashSet<nint>();
        for (int round = 0; round < 30; round++)
        {
            Make(handles, make);
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
        Console.WriteLine($"{label}: handles are reused: {handles.Count < 1000}");
    }

    static void Main()
    {
        Case("generic", () => new WeakReference<object>(target));
        Case("tracking", () => new WeakReference(target, trackResurrection: true));
        Case("derived", () => new Derived(target));
        Console.WriteLine("finalized: " + Derived.Finalized);
    }
}
