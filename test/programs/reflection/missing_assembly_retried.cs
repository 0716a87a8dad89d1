// Each kind of instruction that failed for want of an assembly works once that is there, however often it has failed.
using System;
using System.IO;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;

public static class Features
{
    [MethodImpl(MethodImplOptions.NoInlining)] public static object Call() => Optional.Name();
    [MethodImpl(MethodImplOptions.NoInlining)] public static object Make() => new Optional();
    [MethodImpl(MethodImplOptions.NoInlining)] public static object Read() => Optional.Count;
    [MethodImpl(MethodImplOptions.NoInlining)] public static object Name() => typeof(Optional[]);
    [MethodImpl(MethodImplOptions.NoInlining)] public static object Value() => new Pair { A = 1, B = 2 };
    [MethodImpl(MethodImplOptions.NoInlining)] public static object Inlined() => Small();
    static string Small() => Optional.Name();
}

// Refuses the library until it is told where that is.
class Context(bool isCollectible) : AssemblyLoadContext(isCollectible)
{
    public string Library;
    protected override Assembly Load(AssemblyName name) => name.Name == "Absent" && Library != null ? LoadFromAssemblyPath(Library) : null;
}

static class Program
{
    static object Try(Func<object> feature)
    {
        try { return feature(); }
        catch (FileNotFoundException) { return "missing"; }
    }

    // A copy in which the library has a name that the program's folder does not.
    static string Renamed(string path)
    {
        byte[] bytes = File.ReadAllBytes(path);
        ReadOnlySpan<byte> name = [.. "missing_assembly_retried"u8, .. ".lib\0"u8];
        "Absent\0"u8.CopyTo(bytes.AsSpan(bytes.AsSpan().IndexOf(name)));
        string copy = Path.GetFullPath("copy-of-" + Path.GetFileName(path));
        File.WriteAllBytes(copy, bytes);
        return copy;
    }

    static void Main()
    {
        string self = typeof(Features).Assembly.Location, plugin = Renamed(self), library = Renamed(Path.ChangeExtension(self, "lib.dll"));
        foreach (string name in "Call Make Read Name Value Inlined".Split())
            foreach (bool isCollectible in new[] { false, true })
            {
                var context = new Context(isCollectible);
                var feature = context.LoadFromAssemblyPath(plugin).GetType(nameof(Features)).GetMethod(name).CreateDelegate<Func<object>>();
                for (int i = 0; i < 100; i++)
                    Try(feature);
                Console.Write($"{name}: {Try(feature)}, ");
                context.Library = library;
                Console.WriteLine($"then {Try(feature)} and {Try(feature)}");
            }
    }
}
