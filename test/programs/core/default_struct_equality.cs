// A struct without overrides compares by its fields, not by its padding or the bits of its floating-point numbers.
using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

Compare("packed", new Pair<int, int>(1, 2), new Pair<int, int>(1, 2));
Compare("packed, different", new Pair<int, int>(1, 2), new Pair<int, int>(1, 3));
Compare("signed zeros", new Pair<double, long>(0.0, 1), new Pair<double, long>(-0.0, 1));
Compare("nested signed zeros", new Pair<Pair<float, int>, int>(new(0f, 1), 1), new Pair<Pair<float, int>, int>(new(-0f, 1), 1));
Compare("equal strings", new Pair<string, int>("aa", 1), new Pair<string, int>(new string('a', 2), 1));
Compare("null first", new Pair<string, string>(null, "aa"), new Pair<string, string>(null, new string('a', 2)));
Compare("all null", new Pair<object, object>(), new Pair<object, object>());
Compare("a field's override", new Pair<Parity, int>(new(2), 1), new Pair<Parity, int>(new(4), 1));
Compare("nullable", new Pair<int?, DayOfWeek>(3, DayOfWeek.Monday), new Pair<int?, DayOfWeek>(3, DayOfWeek.Monday));

Pair<byte, int> dirty = default;
MemoryMarshal.AsBytes(new Span<Pair<byte, int>>(ref dirty)).Fill(0xFF);
(dirty.First, dirty.Second) = (1, 2);
Compare("dirty padding", dirty, new Pair<byte, int>(1, 2));

try { Compare("inline array", new Four(), new Four()); }
catch (NotSupportedException) { Console.WriteLine("inline array: NotSupportedException"); }

static void Compare(string label, object a, object b) =>
    Console.WriteLine($"{label}: equal={a.Equals(b)} same hash={a.GetHashCode() == b.GetHashCode()}");

struct Pair<A, B>(A first, B second)
{
    public A First = first;
    public B Second = second;
}

struct Parity(int value)
{
    public override bool Equals(object other) => other is Parity && other.GetHashCode() == GetHashCode();
    public override int GetHashCode() => value % 2;
}

[InlineArray(4)]
struct Four
{
    int element;
}
