// Casts that meet more classes than a profile holds. Optimized code probes the cache of casts itself, while that grows.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

interface IMarked;
interface ISource<out T>;
class Plain<T>;
class Marked<T> : IMarked;
class Source<T> : ISource<T>;

// Objects of this one class give different answers, so none may be remembered.
class Moody(bool agrees) : IDynamicInterfaceCastable
{
    public bool IsInterfaceImplemented(RuntimeTypeHandle type, bool mustThrow) => agrees && type.Equals(typeof(IMarked).TypeHandle);
    public RuntimeTypeHandle GetInterfaceImplementation(RuntimeTypeHandle type) => default;
}

static class Program
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Classify(object item) => (item is IMarked ? 1 : 0) + (item is ISource<object> ? 2 : 0) + (item is IMarked[] ? 4 : 0);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static IMarked Demand(object item) => (IMarked)item;

    static void Main()
    {
        List<(object Item, int Kind)> items = [(null, 0), (new Moody(true), 1), (new Moody(false), 0), (new Source<int>(), 0)];
        Type argument = typeof(string);
        int wrong = 0, refused = 0;
        for (int round = 0; round < 30; round++)
        {
            object Make(Type definition) => Activator.CreateInstance(definition.MakeGenericType(argument));
            items.AddRange([(Make(typeof(Plain<>)), 0), (Make(typeof(Marked<>)), 1), (Make(typeof(Source<>)), 2),
                            (Array.CreateInstance(typeof(Marked<>).MakeGenericType(argument), 1), 4)]);
            argument = typeof(Plain<>).MakeGenericType(argument);
            for (int turn = 0; turn < 100; turn++)
                foreach (var (item, kind) in items)
                    if (Classify(item) != kind || (kind == 1 && Demand(item) != item)) wrong++;
        }
        foreach (var (item, _) in items.Take(12))
            try { Demand(item); } catch (InvalidCastException) { refused++; }
        Console.WriteLine($"{items.Count} objects, {wrong} wrong, {refused} refused");
    }
}
