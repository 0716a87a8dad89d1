// Each public method of Values is a scenario, which the first argument names, and stops itself.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO.Pipes;
using System.Linq;
using System.Text;
using System.Threading;
using System.Threading.Tasks;
using static System.Math;
using Names = System.Collections.Generic.List<string>;

namespace Shop.Tests;

[Flags] enum Access { None, Read = 1, Write = 2, Run = 4 }

record Item(string Name, decimal Price);

struct Point(int x, int y)
{
    public int X = x, Y = y;
    public readonly int Sum => X + Y;
    public void Move(int by) => X += by;
    public static Point operator +(Point a, Point b) => new(a.X + b.X, a.Y + b.Y);
    public static implicit operator Point(int both) => new(both, both);
}

interface IShape { double Area { get; } }

class Shape : IShape
{
    public virtual string Kind => "shape";
    public virtual string Describe() => "a shape";
    double IShape.Area => 1.5;
}

class Circle : Shape
{
    public const double Tau = 6.28;
    public static int Made = 7;
    public double Radius { get; set; } = 2;
    public override string Kind => "circle";
    public override string Describe() => "a circle";
    public int Broken => throw new InvalidOperationException("no value");
    public string this[int a, string b] => b + a;
    [DebuggerBrowsable(DebuggerBrowsableState.Never)] public int secret = 5;
}

[DebuggerDisplay("{Owner,nq} has {Balance,h} \\{sic\\}")]
[DebuggerTypeProxy(typeof(View))]
class Account(string owner)
{
    public string Owner => owner;
    public int Balance = 255;

    sealed class View(Account account)
    {
        public string Holder => account.Owner.ToUpperInvariant();
    }
}

[DebuggerDisplay("{Self}")]
class Mirror { public Mirror Self => this; }

class Counter
{
    int total = 10;

    public async Task Run<T>(T tag, int step)
    {
        int hoisted = step * 2;
        await Task.Yield();
        { int gone = 1; total += gone; }
        Action add = () =>
        {
            int own = hoisted + step;
            Debugger.Break();
            total += own;
        };
        add();
        Console.WriteLine($"{tag} {total} {hoisted}");
    }
}

class Slow
{
    public static readonly ManualResetEventSlim gate = new();
    public static int Value => Lazy.value;

    static class Lazy
    {
        public static readonly int value;
        static Lazy() { gate.Wait(); value = 9; }
    }
}

static class Values
{
    static readonly object gate = new(), mine = new();
    [ThreadStatic] static int perThread;
    static int finallyCount;
    static bool mayOpen;

    static void Main(string[] args) => typeof(Values).GetMethod(args[0]).CreateDelegate<Action>()();

    public static void Show()
    {
        const int Limit = 12;
        const Access Both = Access.Read | Access.Write;
        int number = -42;
        ulong big = ulong.MaxValue;
        double real = 0.1, huge = 1e21;
        float single = 1.1f;
        decimal price = -1234.50m;
        char letter = '\n';
        bool truth = true;
        string text = "say \"héllo\"\t😀", nothing = null;
        int? some = 5, none = null;
        object boxed = 7L;
        Access access = Access.Read | Access.Run;
        var point = new Point(1, 2);
        Shape shape = new Circle();
        var item = new Item("tea", 2.5m);
        var pair = (Id: 1, "a");
        var account = new Account("Ada");
        var mirror = new Mirror();
        int[,] grid = { { 1, 2 }, { 3, 4 } };
        int[][] jagged = [[1], [2, 3]];
        Span<int> span = new int[] { 5, 6, 7 }.AsSpan(1);
        ref int alias = ref grid[1, 0];
        List<int> many = [.. Enumerable.Range(0, 100_000)];
        var stock = new Dictionary<string, Item> { ["tea"] = item, ["jam"] = null };
        var evens = Enumerable.Range(0, 5).Where(n => n % 2 == 0);
        Debugger.Break();
        GC.Collect();
        Console.WriteLine($"{number} {text} {some} {boxed} {point.X} {((Circle)shape).Radius} {grid[1, 0]} {span[0]} {many[2]} {stock["jam"]?.Name} {Circle.Made}");
    }

    public static void Captured() => new Counter().Run("tag", 3).Wait();

    static (int X, int Y) Origin => (0, 2);
    static string Which(int n) => "int";
    static string Which(long n) => "long";
    static string Which(object n) => "object";
    static string Which<T>(List<T> n) => "list of " + typeof(T).Name;
    static string Optional(int a, string b = "b", Access c = Access.Run, int? d = 4, params int[] rest) => $"{a}{b}{c}{d}{rest.Sum()}";
    static int Doubled(this int n) => 2 * n;

    public static void Expressions()
    {
        int n = 7;
        byte small = 200;
        string s = "x", none = null;
        object boxed = 5, word = "word";
        int? some = 3, nothing = null;
        decimal price = 2.50m;
        Shape shape = new Circle();
        IShape face = shape;
        var point = new Point(1, 2);
        var item = new Item("tea", 2.5m);
        var date = new DateTime(2024, 2, 28);
        int[] numbers = [3, 1, 2];
        int[,] grid = { { 1, 2 }, { 3, 4 } };
        var list = new List<string> { "a", "b" };
        var ages = new Dictionary<string, int> { ["ada"] = 36 };
        Func<int, int> square = x => x * x;
        var range = (Low: 1, High: 4);
        perThread = 11;
        Cases.Add(range.High - range.Item1 + Origin.Y);
        Cases.Add(global::System.Text.Json.JsonSerializer.IsReflectionEnabledByDefault);
        Cases.Add(s == "x");
        Cases.Add(s + n + 'c' + null + 1.5);
        Cases.Add(1 + 2 * 3 - 8 / 3 % 2 << 1);
        Cases.Add(small + small);
        Cases.Add(-2147483648);
        Cases.Add(0xFFu + 0b11 + 1_000L);
        Cases.Add(1e3f / 3 + .5);
        Cases.Add(n > 5 && !(n < 6) || 1 / (n - 7) == 0 ? "yes" : "no");
        Cases.Add(price * 3 + 0.125m);
        Cases.Add(price > 2);
        Cases.Add((int)price + (int)3.9 + (int)boxed);
        Cases.Add((decimal)1.5);
        Cases.Add((byte)(n * 100));
        Cases.Add((Access)3 | Access.Run);
        Cases.Add((Access.Read & ~Access.Read) == 0);
        Cases.Add(some + 1);
        Cases.Add(nothing + 1);
        Cases.Add(nothing > 0);
        Cases.Add(nothing ?? some.Value);
        Cases.Add(nothing.HasValue);
        Cases.Add(none?.Trim().Length);
        Cases.Add(none ?? s);
        Cases.Add(s?[0]);
        Cases.Add(shape is Circle);
        Cases.Add(word is string text && text.Length == 4);
        Cases.Add(n is > 3 and not 5 or 1);
        Cases.Add(none is null);
        Cases.Add(boxed is "5");
        Cases.Add(word as Circle);
        Cases.Add(((Circle)shape).Radius);
        Cases.Add(shape.Kind + shape.Describe());
        Cases.Add(face.Area);
        Cases.Add(((Circle)shape)[1, "b"]);
        Cases.Add(Circle.Tau + Circle.Made);
        Cases.Add(Shop.Tests.Circle.Made);
        Cases.Add(perThread);
        Cases.Add((point + 5).Sum);
        Cases.Add(item == new Item("tea", 2.50m));
        Cases.Add(date.AddDays(2) - date);
        Cases.Add(date.DayOfWeek.ToString());
        Cases.Add(numbers[0] + numbers[^1] + grid[1, 0] + numbers.Length);
        Cases.Add(list[1] + ages["ada"] + "abc"[2]);
        Cases.Add(ages.TryGetValue("ada", out var age) && age == 36);
        Cases.Add(numbers.Max() + list.Count() + numbers.Order().First());
        Cases.Add(ages.Keys.ToList()[0]);
        Cases.Add(numbers.AsSpan(1).Length);
        Cases.Add(Enumerable.Repeat<long>(1, 2).Sum());
        Cases.Add(n.Doubled());
        Cases.Add(square(n));
        Cases.Add(Which(n) + Which(small) + Which(1u) + Which(boxed) + Which(list));
        Cases.Add(Optional(1) + Optional(1, "c", 0, null, 2, 3));
        Cases.Add(Max(1, 2.5) + Math.Abs(-n) + PI);
        Cases.Add(string.Join("-", numbers) + string.Join("+", 1, "a"));
        Cases.Add(int.Parse("12") + int.MaxValue);
        Cases.Add(n.ToString("D3") + n.GetType().Name + n.Equals(boxed));
        Cases.Add($"{n,3:X}|{{{s}}}|{(n > 1 ? "a" : "b")}");
        Cases.Add(@"a\""b" + "\u00e9\x41\U0001F600\0é");
        Cases.Add(typeof(Dictionary<string, int?[]>));
        Cases.Add(typeof(int[][,]));
        Cases.Add(typeof(Dictionary<int, int>.KeyCollection));
        Cases.Add(default(Point).X + sizeof(long) + nameof(point.X));
        Cases.Add(new StringBuilder("a").Append(1).Append('c').ToString());
        Cases.Add(new string('a', 3) + new[] { 1, 2.5 }.Length + new int[4].Length);
        Cases.Add(new Names { "p", "q" }[1]);
        Cases.Add(new Circle { Radius = 4 }.Radius + new Point(3, 4) { X = 1 }.Sum);
        Cases.Add(Comparer<int>.Default.Compare(1, 2) < n);
        Cases.Print();
        Debugger.Break();
    }

    static int Spin()
    {
        try
        {
            lock (mine)
                while (true)
                    try { while (true) { } } catch { }
        }
        finally
        {
            finallyCount++;
        }
    }

    static int Recurse(int n) => Recurse(n + 1) + 1;

    static int Take(object wanted)
    {
        lock (wanted)
            return 1;
    }

    public static void Hazards()
    {
        using var held = new ManualResetEventSlim();
        using var finish = new ManualResetEventSlim();
        var holder = new Thread(() => { lock (gate) { held.Set(); finish.Wait(); } });
        holder.Start();
        held.Wait();
        var own = new object();
        var never = new TaskCompletionSource<int>().Task;
        var pipe = new AnonymousPipeServerStream(PipeDirection.In);
        lock (own)
            Debugger.Break();
        finish.Set();
        holder.Join();
        Thread.Sleep(1);
        Console.WriteLine($"{finallyCount} {Task.Run(() => Take(mine) + Take(gate) + Take(own)).Result}");
    }

    public static void Stuck()
    {
        int local = 5;
        new Thread(() => { while (!Volatile.Read(ref mayOpen)) Thread.Sleep(1); Slow.gate.Set(); }).Start();
        Debugger.Break();
        Console.WriteLine(Slow.Value + local);
    }
}
