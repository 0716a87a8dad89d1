// What reflection derives from virtual slots: overrides, hiding, base definitions and interface maps.
using System;
using System.Collections;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;

const BindingFlags All = BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.Instance;
foreach (MethodInfo method in typeof(Leaf).GetMethods(All).Where(m => m.DeclaringType != typeof(object)).OrderBy(m => Name(m), StringComparer.Ordinal))
    Console.WriteLine($"{Name(method)} from {method.GetBaseDefinition().DeclaringType.Name}");
Console.WriteLine(string.Join(" ", typeof(Leaf).GetProperties(All).Select(p => $"{p.DeclaringType.Name}.{p.Name}:{p.PropertyType.Name}")));
Console.WriteLine($"inherited accessor: {Name(typeof(Leaf).GetProperty("Size").GetMethod)}");

Map(typeof(Leaf), typeof(IShape));
Map(typeof(Root<>), typeof(IShape));
Map(typeof(Point), typeof(IShape));
Map(typeof(Point), typeof(IMake<Point>));
Map(typeof(int[]), typeof(IEnumerable));
Try("not implemented", () => typeof(Leaf).GetInterfaceMap(typeof(IDisposable)));
Try("not an interface", () => typeof(Leaf).GetInterfaceMap(typeof(object)));
Try("of an interface", () => typeof(IList).GetInterfaceMap(typeof(IEnumerable)));
Try("generic, of an array", () => typeof(int[]).GetInterfaceMap(typeof(IList<int>)));

foreach (Type array in new[] { typeof(string[]), typeof(int[][]), typeof(byte[,]), typeof(char).MakeArrayType(1) })
    Console.WriteLine($"{array}: {string.Join("; ", array.GetMembers(All | BindingFlags.DeclaredOnly).Select(m => m.ToString()))}");
Console.WriteLine(string.Join(" ", typeof(Uri[]).GetInterfaces().Select(i => i.Name).Order(StringComparer.Ordinal)));

MethodInfo open = typeof(Root<>).GetMethod("Pair");
var closed = (MethodInfo)MethodBase.GetMethodFromHandle(open.MethodHandle, typeof(Root<long>).TypeHandle);
Console.WriteLine($"rebound: {closed} of {closed.DeclaringType}; same as found {closed == typeof(Root<long>).GetMethod("Pair")}");
MethodInfo exact = closed.MakeGenericMethod(typeof(List<string>));
Console.WriteLine($"instantiated: {exact}; back {exact.GetGenericMethodDefinition() == closed}");
Console.WriteLine($"variable: {closed.GetGenericArguments()[0].DeclaringMethod == open} {closed.GetGenericArguments()[0].DeclaringType}");
Console.WriteLine($"current: {new Leaf().Pair("x", 1)}");
Try("ignoring case", () => typeof(Point).GetMethod("ÉCHELLE", All | BindingFlags.IgnoreCase)?.Name);

static string Name(MethodInfo method) => method == null ? "none" : $"{method.DeclaringType.Name}.{method.Name}";

static void Map(Type type, Type contract)
{
    InterfaceMapping map = type.GetInterfaceMap(contract);
    Console.WriteLine($"{type.Name} as {contract.Name}: " +
        string.Join(" ", map.InterfaceMethods.Zip(map.TargetMethods, (from, to) => $"{from.Name}={Name(to)}")));
}

static void Try(string label, Func<object> work)
{
    try { Console.WriteLine($"{label}: {work() ?? "null"}"); }
    catch (Exception e) { Console.WriteLine($"{label}: {e.GetType().Name} {e.InnerException?.GetType().Name}".TrimEnd()); }
}

interface IShape
{
    int Area();

    string Describe() => "shape";

    static int Helper() => 0;

    T Pick<T>(T value);
}

interface IMake<T> where T : IMake<T>
{
    static abstract T Make();

    static virtual int Count() => 0;

    void Reset();
}

abstract class Root<T> : IShape
{
    public virtual int Size => 1;
    public T Item => default;
    public object Label => null;

    public abstract int Area();

    public virtual U Pick<U>(U value) => value;

    public virtual void Hidden() { }

    public virtual object Copy() => this;

    public string Pair<U>(T left, U right) => $"{MethodBase.GetCurrentMethod()} of {MethodBase.GetCurrentMethod().DeclaringType}";
}

class Middle : Root<string>
{
    public override int Size => 2;
    public new object Label => null;

    public override int Area() => 1;

    public new virtual void Hidden() { }
}

class Leaf : Middle
{
    public new int Item => 0;

    public override U Pick<U>(U value) => default;

    public override void Hidden() { }

    public override Leaf Copy() => this;
}

struct Point : IShape, IMake<Point>
{
    public static Point Make() => default;

    public int Area() => 0;

    public void Reset() { }

    public void échelle() { }

    string IShape.Describe() => "point";

    T IShape.Pick<T>(T value) => value;
}
