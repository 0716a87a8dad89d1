// UnsafeAccessor's rules: overloads in generic types, modifiers, virtual targets, named types, and wrong declarations.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.UnsafeAccessorKind;

Try("overload by variable", () => Access<int>.Pick(new Box<int>(), 1, false));
Try("overload by type", () => Access<int>.PickInt(new Box<int>(), 1, false));
Try("variable against a type", () => Access.Pick(new Box<string>(), "", false));
Try("generic constructor", () => Access<Uri>.Create());
Try("generic static field", () => Access<long>.Shared(null) = 3);
Try("virtual", () => Access.Speak(new Derived()));
Try("not inherited", () => Access.SpeakOfDerived(new Derived()));
Try("thread static", () => Access.PerThread(null) += 2);
Try("struct constructor", () => Access.CreateCell(4).Value);
Try("constructor as a method", () => { Cell cell = default; Access.Reset(ref cell, 9); return cell.Value; });
Try("static of a struct", () => Access.Zero(default));
Try("wrong result", () => Access.SpeakAsObject(new Base()));
Try("wrong field type", () => Access.PerThreadAsLong(null));
Try("static as instance", () => Access.PerThreadOfInstance(new Base()));
Try("struct by value", () => Access.ValueOfCopy(default));
Try("field by value", () => Access.NotByRef(new Base()));
Try("no owner", () => Access.NoOwner());
Try("array owner", () => Access.OfArray([1]));
Try("named constructor", () => Access.NamedConstructor());
Try("named static class", () => Access.Answer(null));
Try("named generic", () => Access<string>.Count(new List<string> { "a" }));
Try("named, wrong object", () => Access<string>.Count(new List<int>()));
Try("named byref", () => { object text = "a"; Access.Append(null, ref text); return text; });
Try("named value type", () => Access.OfNamedStruct(1));
Try("named, absent", () => Access.OfAbsent(null));
Try("broken constraint", () => Access.OnlyClasses<int>(null));

static void Try(string label, Func<object> work)
{
    try { Console.WriteLine($"{label}: {work() ?? "null"}"); }
    catch (Exception e) { Console.WriteLine($"{label}: {e.GetType().Name} {e.InnerException?.GetType().Name}".TrimEnd()); }
}

static class Access
{
    [UnsafeAccessor(Method)] public static extern string Pick(Box<string> box, string value, bool flag);
    [UnsafeAccessor(Method)] public static extern string Speak(Base target);
    [UnsafeAccessor(Method, Name = "Quiet")] public static extern string SpeakOfDerived(Derived target);
    [UnsafeAccessor(Method, Name = "Speak")] public static extern object SpeakAsObject(Base target);
    [UnsafeAccessor(StaticField)] public static extern ref int PerThread(Base unused);
    [UnsafeAccessor(StaticField, Name = "PerThread")] public static extern ref long PerThreadAsLong(Base unused);
    [UnsafeAccessor(Field, Name = "PerThread")] public static extern ref int PerThreadOfInstance(Base target);
    [UnsafeAccessor(Constructor)] public static extern Cell CreateCell(int value);
    [UnsafeAccessor(Method, Name = ".ctor")] public static extern void Reset(ref Cell cell, int value);
    [UnsafeAccessor(StaticMethod)] public static extern int Zero(Cell unused);
    [UnsafeAccessor(Field, Name = "Value")] public static extern ref int ValueOfCopy(Cell cell);
    [UnsafeAccessor(StaticField, Name = "PerThread")] public static extern int NotByRef(Base target);
    [UnsafeAccessor(StaticMethod)] public static extern int NoOwner();
    [UnsafeAccessor(Method, Name = "get_Length")] public static extern int OfArray(int[] array);
    [UnsafeAccessor(Constructor, Name = "other")] public static extern Base NamedConstructor();
    [UnsafeAccessor(StaticMethod)] public static extern int Answer([UnsafeAccessorType("Tools")] object unused);
    [UnsafeAccessor(StaticMethod)] public static extern void Append([UnsafeAccessorType("Tools")] object unused, [UnsafeAccessorType("System.String&")] ref object text);
    [UnsafeAccessor(StaticMethod, Name = "Zero")] public static extern int OfNamedStruct([UnsafeAccessorType("Cell")] object unused);
    [UnsafeAccessor(StaticMethod)] public static extern int OfAbsent([UnsafeAccessorType("Absent")] object unused);
    [UnsafeAccessor(StaticMethod)] public static extern int OnlyClasses<T>(Base unused);
}

static class Access<T>
{
    [UnsafeAccessor(Method)] public static extern string Pick(Box<T> box, T value, bool flag);
    [UnsafeAccessor(Method, Name = "Pick")] public static extern string PickInt(Box<T> box, int value, bool flag);
    [UnsafeAccessor(Method, Name = "get_Count")] public static extern int Count([UnsafeAccessorType("System.Collections.Generic.List`1[[!0]]")] object list);
    [UnsafeAccessor(Constructor)] public static extern Box<T> Create();
    [UnsafeAccessor(StaticField)] public static extern ref T Shared(Box<T> unused);
}

class Box<T>
{
    static T Shared = default;

    string Pick(T value, bool flag) => $"variable {Shared}";

    string Pick(int value, bool flag) => "int";
}

class Base
{
    [ThreadStatic] static int PerThread;

    static int OnlyClasses<T>() where T : class => PerThread++;

    protected virtual string Speak() => "base";

    protected string Quiet() => "quiet";
}

class Derived : Base
{
    protected override string Speak() => "derived";
}

struct Cell
{
    public int Value;

    Cell(int value) => Value = value;

    static int Zero() => 0;
}

static class Tools
{
    static int Answer() => 42;

    static void Append(ref string text) => text += "b";
}
