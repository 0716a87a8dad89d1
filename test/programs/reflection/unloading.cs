// Collectible contexts, collectible assemblies and dynamic methods go when nothing refers to them, and not before.
using System;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;

static class Program
{
    static object held;
    static int finalizations;

    static void Main()
    {
        foreach (string kind in "nothing,instance,array,list,type,assembly,delegate,generic method,exception".Split(','))
        {
            WeakReference context = Load(kind);
            bool goneWhileHeld = IsCollected(context);
            Console.WriteLine($"{kind}: {goneWhileHeld} {Describe()}");
            held = null;
            Console.WriteLine($"  then: {IsCollected(context)}");
        }
        Console.WriteLine($"statics finalized: {finalizations}");
        Console.WriteLine($"unloaded while running: {UnloadFromInside(out WeakReference inside)} {IsCollected(inside)}");
        Console.WriteLine($"left: {AppDomain.CurrentDomain.GetAssemblies().Count(a => a.IsCollectible)}");

        WeakReference type = Emit();
        Console.WriteLine($"emitted: {IsCollected(type)} {Describe()}");
        held = null;
        Console.WriteLine($"  then: {IsCollected(type)}");

        // Later methods take the place of earlier ones, while an exception and a delegate still have two of those.
        Exception early = Fail(Constant("Early", 0));
        Func<int> kept = Constant("Kept", 100);
        long sum = 0;
        for (int i = 1; i <= 1000; i++)
        {
            sum += Constant("Later", i)();
            if (i % 100 == 0)
                Collect();
        }
        Console.WriteLine($"dynamic methods: {sum} {kept()} {early.StackTrace.Contains("at Early(")}");
    }

    static void Collect()
    {
        GC.Collect();
        GC.WaitForPendingFinalizers();
    }

    static bool IsCollected(WeakReference weak)
    {
        for (int i = 0; i < 12 && weak.IsAlive; i++)
            Collect();
        return !weak.IsAlive;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static string Describe() => held switch
    {
        Func<int> work => work().ToString(),
        Exception e => e.TargetSite.Name,
        _ => held.ToString(),
    };

    static Type LoadPlugin(AssemblyLoadContext context) =>
        context.LoadFromAssemblyPath(Path.Combine(AppContext.BaseDirectory, "unloading.lib.dll")).GetType("Plugin");

    [MethodImpl(MethodImplOptions.NoInlining)]
    static WeakReference Load(string kind)
    {
        var context = new AssemblyLoadContext(kind, isCollectible: true);
        Type plugin = LoadPlugin(context);
        plugin.GetField("OnFinalized").SetValue(null, () => { finalizations++; });
        plugin.GetMethod("Work").Invoke(null, null);
        held = plugin.GetMethod("Leak").Invoke(null, [kind]);
        context.Unload();
        return new WeakReference(context, trackResurrection: true);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int UnloadFromInside(out WeakReference weak)
    {
        WeakReference context = weak = new WeakReference(new AssemblyLoadContext("inside", true), true);
        return Start(context)(() => IsCollected(context));
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static Func<Action, int> Start(WeakReference weak)
    {
        var context = (AssemblyLoadContext)weak.Target;
        var run = LoadPlugin(context).GetMethod("Run").CreateDelegate<Func<Action, int>>();
        context.Unload();
        return run;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static WeakReference Emit()
    {
        Type type = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Passing"), AssemblyBuilderAccess.RunAndCollect)
            .DefineDynamicModule("Passing").DefineType("Visitor", TypeAttributes.Public).CreateType();
        held = Activator.CreateInstance(type);
        return new WeakReference(type);
    }

    static Func<int> Constant(string name, int divisor)
    {
        var method = new DynamicMethod(name, typeof(int), null);
        ILGenerator il = method.GetILGenerator();
        il.Emit(OpCodes.Ldc_I4, 1000000);
        il.Emit(OpCodes.Ldc_I4, divisor);
        il.Emit(OpCodes.Div);
        il.Emit(OpCodes.Ret);
        return method.CreateDelegate<Func<int>>();
    }

    static Exception Fail(Func<int> work)
    {
        try { work(); }
        catch (DivideByZeroException e) { return e; }
        return null;
    }
}
