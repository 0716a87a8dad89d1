// For the tests of the cache: each argument asks for one thing.
using System;
using System.IO;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;

static class Program
{
    struct Square : IShape { public Holder Holder; public int Side; }

    class Puppy : Dog
    {
        int age = 3;
        public override string Sound() => "yip " + age;
    }

    static readonly string Secret = Environment.GetEnvironmentVariable("SECRET");
    static readonly long SecretNumber = long.Parse(Environment.GetEnvironmentVariable("SECRET_NUMBER") ?? "0");

    [DllImport("libc")] static extern int atoi(string text);
    [DllImport("libc")] static extern int waitpid(int process, IntPtr status, int flags);

    static void Main(string[] args)
    {
        foreach (string argument in args)
        {
            string[] parts = argument.Split(':');
            Console.WriteLine(parts[0] switch
            {
                "library" => UseLibrary(),
                "hot" => Repeat(int.Parse(parts[1])),
                "many" => Many(),
                "native" => atoi("42"),
                "secret" => UseSecret(),
                "context" => InContext(parts[1], false),
                "collectible" => InContext(parts[1], true),
                "loaded" => Loaded(),
                "listen" => Listen(),
                "interned" => string.IsInterned(new string('z', 3)) != null,
                "literal" => Literal(),
                "copy" => Copy(parts[1], parts[2]),
                "move" => Move(parts[1], parts[2]),
                "children" => waitpid(-1, IntPtr.Zero, 1),
                "read" => Console.ReadLine(),
                _ => throw new ArgumentException(argument),
            });
        }
    }

    static bool IsMarked<T>(T value) => value is IMarked;

    public static string UseLibrary()
    {
        var square = new Square { Side = 7 };
        square.Holder.Pair.Second = 5;
        Animal puppy = new Puppy();
        return $"{Library.Constant():x} {Unsafe.SizeOf<Square>()} {square.Side + square.Holder.Pair.Second} {sizeof(Level)} " +
               $"{Unsafe.SizeOf<Level>()} {IsMarked(square)} {puppy.Sound()} {puppy.Kind()}";
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Twice(int value) => Library.Step(Library.Step(value));

    static object Repeat(int count)
    {
        int value = 0;
        for (int i = 0; i < count; i++)
            value = Twice(value);
        return value;
    }

    // Instantiations that no installed image can have.
    static object Many() => Enumerable.Range(0, 9).Select(i => (i, (byte)i, DayOfWeek.Monday)).OrderBy(t => t).Distinct().Count();

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Mix(long value) => value ^ SecretNumber ^ Secret.Length;

    static object UseSecret()
    {
        long sum = 0;
        for (int i = 0; i < 100_000; i++)
            sum ^= Mix(i);
        return string.Intern(Secret) + " " + Mix(sum);
    }

    sealed class FolderContext(string folder, bool isCollectible) : AssemblyLoadContext(isCollectible)
    {
        protected override System.Reflection.Assembly Load(System.Reflection.AssemblyName name) =>
            name.Name.StartsWith("cached") ? LoadFromAssemblyPath(Path.GetFullPath($"{folder}/{name.Name}.dll")) : null;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static (object, WeakReference) RunInContext(string folder, bool isCollectible)
    {
        var context = new FolderContext(folder, isCollectible);
        object result = context.LoadFromAssemblyName(new("cached")).GetType("Program").GetMethod("UseLibrary").Invoke(null, null);
        if (isCollectible)
            context.Unload();
        return (result, new WeakReference(context, true));
    }

    static object InContext(string folder, bool isCollectible)
    {
        (object result, WeakReference context) = RunInContext(folder, isCollectible);
        for (int i = 0; isCollectible && context.IsAlive && i < 20; i++)
        {
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
        return isCollectible && context.IsAlive ? "not unloaded" : result;
    }

    static object Loaded() => string.Join(" ", AppDomain.CurrentDomain.GetAssemblies().Select(a => a.GetName().Name).Order());

    static object Listen()
    {
        AppDomain.CurrentDomain.AssemblyLoad += (_, load) => Console.WriteLine("loading " + load.LoadedAssembly.GetName().Name);
        return "listening";
    }

    static object Literal() => "zzz";

    static object Copy(string from, string to)
    {
        File.WriteAllBytes(to, File.ReadAllBytes(from));
        return "copied";
    }

    static object Move(string from, string to)
    {
        File.Move(from, to, true);
        return "moved";
    }
}
