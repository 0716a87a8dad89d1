// Which methods a delegate type binds to, and what Method, Target and equality then say.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Runtime.CompilerServices;

Type[] delegates = [typeof(Action), typeof(Action<object>), typeof(Action<string>), typeof(Action<int>), typeof(Action<uint>),
    typeof(Action<DayOfWeek>), typeof(Action<Base>), typeof(Action<Derived, string>), typeof(Func<object>), typeof(Func<int>),
    typeof(Func<string, object>), typeof(Func<Cell, int>), typeof(ByRef<Cell>), typeof(ByRef<string>), typeof(ByRef<object>), typeof(Action<int?>)];
object[] targets = [null, "text", 5, new Derived(), new Cell()];
foreach (MethodInfo method in new[] { typeof(Base), typeof(Cell) }.SelectMany(t => t.GetMethods((BindingFlags)30)))
{
    var row = delegates.Select(type => Bound(() => Delegate.CreateDelegate(type, method, false)) +
        string.Concat(targets.Select(target => Bound(() => Delegate.CreateDelegate(type, target, method, false)))));
    Console.WriteLine($"{method.Name,-10} {string.Join(" ", row)}");
}

var derived = new Derived();
Try("by name, static", () => Delegate.CreateDelegate(typeof(Func<int>), typeof(Derived), "number", ignoreCase: true).DynamicInvoke());
Try("by name, inherited", () => Delegate.CreateDelegate(typeof(Action<string>), derived, "Take").Method.DeclaringType);
Try("by name, not relaxed", () => Delegate.CreateDelegate(typeof(Func<object>), typeof(Base), "Name"));
Try("by name, absent", () => Delegate.CreateDelegate(typeof(Action), derived, "Absent"));
Try("generic definition", () => typeof(Array).GetMethod("Empty").CreateDelegate<Func<int[]>>());
Try("open owner", () => typeof(Comparer<>).GetMethod("get_Default").CreateDelegate<Func<object>>());
Try("closed over null", () => typeof(Base).GetMethod("Run").CreateDelegate<Action>(null).Target);
Try("null receiver", () => (Action)((Base)null).Run);
Try("open abstract", () => typeof(IList<int>).GetMethod("IndexOf").CreateDelegate<Func<IList<int>, int, int>>()(new[] { 4, 5 }, 5));
Try("open virtual's method", () => typeof(object).GetMethod("ToString").CreateDelegate<Func<object, string>>().Method.DeclaringType);
Try("open virtuals equal", () => typeof(Base).GetMethod("Take").CreateDelegate<Action<Base, string>>() == typeof(Base).GetMethod("Take").CreateDelegate<Action<Base, string>>());
Try("boxed receiver's method", () => ((Func<string>)7.ToString).Method.DeclaringType);
Try("generic owner's method", () => ((Action<Uri>)new List<Uri>().Add).Method.DeclaringType);
Try("generic method", () => ((Func<string[]>)Array.Empty<string>).Method);
Try("extension", () => ((Func<int>)"abc".Count).Target);
Try("wrapped", () => new Func<int>(new Func<int>(Base.Number)).Method.Name);
Try("through its constructor", () => ((Func<int>)Activator.CreateInstance(typeof(Func<int>), null, typeof(Base).GetMethod("Number").MethodHandle.GetFunctionPointer()))());
Try("prepared", () => { RuntimeHelpers.PrepareDelegate((Action)derived.Run); return "done"; });
Try("BeginInvoke", () => ((Action)derived.Run).BeginInvoke(null, null));

ByRef<string> chain = (ref string s) => (s += "a").Length;
chain += (ref string s) => { GC.Collect(); return (s += "b").Length; };
chain += chain;
string log = "";
Console.WriteLine($"multicast: {chain(ref log)} {log} {chain.DynamicInvoke("x")}");

static string Bound(Func<Delegate> bind)
{
    try { return bind() == null ? "." : "+"; }
    catch (ArgumentException) { return "!"; }
}

static void Try(string label, Func<object> work)
{
    try { Console.WriteLine($"{label}: {work() ?? "null"}"); }
    catch (Exception e) { Console.WriteLine($"{label}: {e.GetType().Name} {e.InnerException?.GetType().Name}".TrimEnd()); }
}

delegate int ByRef<T>(ref T value);

class Base
{
    public static int Number() => 42;

    public static string Name() => "";

    public static DayOfWeek Day() => 0;

    public static void Any(object value) { }

    public static void Text(string value) { }

    public static void Int(int value) { }

    public static void Enum(DayOfWeek value) { }

    public static void Maybe(int? value) { }

    public static void Pair(IComparable first, object second) { }

    public static int Place(ref string value) => 0;

    public void Run() { }

    public virtual void Take(string value) { }
}

class Derived : Base
{
    public override void Take(string value) { }
}

struct Cell
{
    public int Read() => 0;
}
