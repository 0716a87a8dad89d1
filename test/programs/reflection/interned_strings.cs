// env: DOTNET_GCHeapHardLimit=0x4000000
// One string stands for given contents, whoever interns it first. Those that no permanent code names are in the heap.
using System;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;

public static class Plugin
{
    public static string Text(int turns)
    {
        string text = null;
        for (int i = 0; i < turns; i++)
            text = "of the plug-in";
        return text;
    }
}

static class Program
{
    static string Fresh(params string[] words) => string.Join(' ', words);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static string Later() => "interned first";

    // The optimizer meets this literal before any other code has needed it.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static string Rarely(bool now) => now ? "only when hot" : null;

    static Func<string> Emit(string text)
    {
        var method = new DynamicMethod("Text", typeof(string), []);
        ILGenerator il = method.GetILGenerator();
        il.Emit(OpCodes.Ldstr, text);
        il.Emit(OpCodes.Ret);
        return method.CreateDelegate<Func<string>>();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static WeakReference UsePlugin()
    {
        var context = new AssemblyLoadContext("plugin", isCollectible: true);
        var text = context.LoadFromAssemblyPath(typeof(Plugin).Assembly.Location).GetType(nameof(Plugin)).GetMethod(nameof(Plugin.Text)).CreateDelegate<Func<int, string>>();
        string first = text(1);
        GC.Collect();
        Console.WriteLine($"a plug-in's literal: {ReferenceEquals(first, text(3_000_000))} {ReferenceEquals(first, Emit(Fresh("of", "the", "plug-in"))())}");
        context.Unload();
        return new WeakReference(first);
    }

    static void Main()
    {
        string first = string.Intern(Fresh("interned", "first")), hot = string.Intern(Fresh("only", "when", "hot"));
        Console.WriteLine($"a later literal: {ReferenceEquals(first, Later())}");
        for (int i = 0; i < 3_000_000; i++)
            Rarely(false);
        GC.Collect();
        Console.WriteLine($"after a collection: {ReferenceEquals(first, Later())} {ReferenceEquals(hot, Rarely(true))}");
        Console.WriteLine($"emitted: {ReferenceEquals(first, Emit(Fresh("interned", "first"))())} {ReferenceEquals("", Emit(new string('x', 0))())}");

        WeakReference literal = UsePlugin();
        for (int i = 0; i < 20 && literal.IsAlive; i++)
        {
            for (int j = 0; j < 100; j++)
                Emit("filler")();
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
        Console.WriteLine($"once unloaded: {literal.IsAlive} {string.IsInterned(Fresh("of", "the", "plug-in")) != null}");

        int count = 0;
        try
        {
            for (; count < 100; count++)
                string.Intern(new string((char)count, 2_000_000));
        }
        catch (OutOfMemoryException) { }
        Console.WriteLine($"the heap's limit holds: {count < 100}");
    }
}
