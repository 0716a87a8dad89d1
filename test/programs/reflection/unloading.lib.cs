// The plug-in of unloading.cs. It gives the VM many kinds of reference into itself.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Linq.Expressions;
using System.Runtime.InteropServices;

public record Item(int Number) : IComparable<Item>
{
    public int CompareTo(Item other) => Number - other.Number;
}

public struct Pair
{
    public Item First;
    public string Second;
}

public static class Broken
{
    public static int Value = 1;

    static Broken() => throw new InvalidOperationException();
}

public class Finalized
{
    ~Finalized() => Plugin.OnFinalized?.Invoke();
}

public static class Plugin
{
    public static Action OnFinalized;
    static readonly List<Item> items = [.. Enumerable.Range(0, 20).Select(n => new Item(20 - n))];
    static Pair pair = new() { First = items[0], Second = "second" };
    static readonly Finalized finalized = new();
    [ThreadStatic] static Item current;

    [DllImport("libc")]
    static extern int strlen(string text);

    public static int Work()
    {
        current = items.Order().First();
        try { _ = Broken.Value; } catch (TypeInitializationException) { }
        lock (typeof(Item))
            System.Threading.Monitor.PulseAll(typeof(Item));
        Expression<Func<Item, int>> number = item => item.Number;
        object sorted = new[] { 3, 1, 2 }.Select(n => new Pair { First = new Item(n) }).OrderBy(p => p.First).ToArray();
        return number.Compile()(current) + ((IList<Pair>)sorted).Count + pair.First.Number + strlen(pair.Second);
    }

    public static object Leak(string kind) => kind switch
    {
        "instance" => new Item(1),
        "array" => new Pair[1],
        "list" => new List<Item>(),
        "type" => typeof(Pair),
        "assembly" => typeof(Pair).Assembly,
        "delegate" => new Func<int>(Work),
        "generic method" => typeof(Array).GetMethod("Empty").MakeGenericMethod(typeof(Item)),
        "exception" => Catch(),
        _ => "nothing",
    };

    static Exception Catch()
    {
        try { throw new FormatException(); }
        catch (FormatException e) { return e; }
    }

    public static int Run(Action action)
    {
        action();
        return Work();
    }
}
