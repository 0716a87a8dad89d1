// Invoke and activation for every kind of receiver and result. Each runs three times, since the library emits a stub
// for the later calls, and the results must agree.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Runtime.CompilerServices;

Call("struct with references", typeof(Kinds), "Mixed", null, "a", 2.5f, (byte)3);
Call("nullable result", typeof(Kinds), "Maybe", null, true);
Call("empty nullable result", typeof(Kinds), "Maybe", null, false);
Call("nullable argument", typeof(Kinds), "Twice", null, 4);
Call("empty nullable argument", typeof(Kinds), "Twice", null, [null]);
Call("byref result", typeof(Kinds), "Place", new Kinds());
Call("null byref result", typeof(Kinds), "Nowhere", null);
Call("enum result", typeof(Kinds), "Day", null, 3);
Call("widened arguments", typeof(Kinds), "Sum", null, (byte)1, 2, 3f, 'a', 5, 6, 7, 8, 9, 10);
Call("throwing", typeof(Kinds), "Fail", null);
Call("interface on a box", typeof(IComparable<int>), "CompareTo", 5, 9);
Call("object's method on a box", typeof(object), "ToString", 1.5);
Call("method of Nullable", typeof(long?), "get_Value", 7L);
Call("array interface", typeof(IList<string>), "get_Item", new[] { "x", "y" }, 1);
Call("array Get", typeof(int[,]), "Get", new[,] { { 1, 2 }, { 3, 4 } }, 1, 0);
Call("array Get, outside", typeof(int[,]), "Get", new int[1, 1], 1, 0);
Call("delegate", typeof(Func<int, int>), "Invoke", (Func<int, int>)(x => x * x), 6);
Call("failing static constructor", typeof(Broken), "Run", null);
unsafe
{
    Try("pointer", () => (nint)Pointer.Unbox(typeof(Kinds).GetMethod("Next").Invoke(null, [Pointer.Box((int*)64, typeof(int*))])));
}

Make("string", typeof(string), 'z', 3);
Make("nullable", typeof(int?), 8);
Make("struct", typeof(KeyValuePair<string, double>), "k", 0.5);
Make("vector", typeof(short[]), 2);
Make("jagged", typeof(int[][]), 2, 3);
Make("with bounds", typeof(byte[,]), 1, 2, 3, 4);

Type[] odd = [typeof(void), typeof(int*), typeof(int[]), typeof(string), typeof(Action), typeof(IDisposable), typeof(System.IO.Stream),
    typeof(List<>), typeof(Span<int>), typeof(int?), typeof(DayOfWeek), typeof(Started), typeof(Secret), typeof(Uri), typeof(Broken)];
foreach (Type type in odd)
{
    Try($"activate {type.Name}", () => Activator.CreateInstance(type));
    Try($"uninitialized {type.Name}", () => RuntimeHelpers.GetUninitializedObject(type)?.GetType().Name);
}
Try("private constructor", () => Activator.CreateInstance(typeof(Secret), nonPublic: true));
Try("generic activation", () => Activator.CreateInstance<Started>());

long? some = 12, none = null;
Try("box nullable", () => RuntimeHelpers.Box(ref Unsafe.As<long?, byte>(ref some), typeof(long?).TypeHandle));
Try("box empty", () => RuntimeHelpers.Box(ref Unsafe.As<long?, byte>(ref none), typeof(long?).TypeHandle));
Try("box byref-like", () => RuntimeHelpers.Box(ref Unsafe.As<long?, byte>(ref none), typeof(Span<int>).TypeHandle));
Try("size", () => RuntimeHelpers.SizeOf(typeof(decimal).TypeHandle));
Try("size of open", () => RuntimeHelpers.SizeOf(typeof(KeyValuePair<,>).TypeHandle));
Try("prepare", () => { RuntimeHelpers.PrepareMethod(typeof(List<>).GetMethod("Clear").MethodHandle, [typeof(int).TypeHandle]); return "done"; });
Try("prepare abstract", () => { RuntimeHelpers.PrepareMethod(typeof(IDisposable).GetMethod("Dispose").MethodHandle); return "done"; });

var pair = ("left", (int?)null);
pair.GetType().GetField("Item2").SetValueDirect(__makeref(pair), 5);
Console.WriteLine($"direct: {pair} {pair.GetType().GetField("Item1").GetValueDirect(__makeref(pair))}");
var holder = new Kinds();
TypedReference inner = TypedReference.MakeTypedReference(holder, [typeof(Kinds).GetField("Held"), pair.GetType().GetField("Item1")]);
GC.Collect();
Console.WriteLine($"typed reference: {TypedReference.ToObject(inner)}");

static void Call(string label, Type type, string name, object target, params object[] arguments) =>
    Thrice(label, () => type.GetMethod(name).Invoke(target, arguments));

static void Make(string label, Type type, params object[] arguments) =>
    Thrice(label, () => Show(type.GetConstructor(Type.GetTypeArray(arguments)).Invoke(arguments)));

static string Show(object value) => value is Array a ? $"{a.GetLowerBound(0)}[{string.Join(",", a.Cast<object>().Select(Show))}]" : $"{value}";

static void Thrice(string label, Func<object> work) => Console.WriteLine($"{label}: " + string.Join(" BUT ", Enumerable.Range(0, 3).Select(_ =>
{
    try { return work()?.ToString() ?? "null"; }
    catch (Exception e) { return $"{e.GetType().Name} {e.InnerException?.GetType().Name}".TrimEnd(); }
}).Distinct()));

static void Try(string label, Func<object> work)
{
    try { Console.WriteLine($"{label}: {work() ?? "null"}"); }
    catch (Exception e) { Console.WriteLine($"{label}: {e.GetType().Name} {e.InnerException?.GetType().Name}".TrimEnd()); }
}

unsafe class Kinds
{
    public (string, int?) Held = ("held", 1);

    public static (string, float, object, byte) Mixed(string text, float number, byte small)
    {
        GC.Collect();
        return (text + text, number, new Version(1, 2), small);
    }

    public static (string, int)? Maybe(bool present) => present ? (new string('m', 2), 1) : null;

    public static int? Twice(int? value) => value * 2;

    public static ref int Nowhere() => ref Unsafe.NullRef<int>();

    public static DayOfWeek Day(int number) => (DayOfWeek)number;

    public static double Sum(short a, long b, double c, int d, float e, int f, long g, int h, int i, double j) => a + b + c + d + e + f + g + h + i + j;

    public static void Fail() => throw new FormatException();

    public static int* Next(int* place) => place + 1;

    public ref (string, int?) Place() => ref Held;
}

struct Started
{
    readonly string state;

    public Started() => state = "started";

    public override string ToString() => state;
}

class Secret
{
    Secret() { }
}

class Broken
{
    static Broken() => throw new FormatException();

    public static void Run() { }
}
