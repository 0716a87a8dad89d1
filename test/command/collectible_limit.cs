// When the memory for collectible code is used up, whatever needs more throws, and works again once some is unloaded.
// `dotnet` has no such limit.
using System;
using System.Collections.Generic;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;

static class Program
{
    static List<object> held = [];

    static ModuleBuilder NewModule() => AssemblyBuilder.DefineDynamicAssembly(new("Made"), AssemblyBuilderAccess.RunAndCollect).DefineDynamicModule("Made");

    // Static fields lie in that memory. This one is not touched, and therefore costs only addresses.
    static void HoldStatic(ModuleBuilder module, int size)
    {
        Type block = module.DefineType($"Block{held.Count}", TypeAttributes.Public | TypeAttributes.Sealed | TypeAttributes.SequentialLayout, typeof(ValueType), size).CreateType();
        held.Add(block);
        TypeBuilder type = module.DefineType($"Holder{held.Count}", TypeAttributes.Public);
        FieldBuilder field = type.DefineField("Value", block, FieldAttributes.Static);
        ILGenerator il = type.DefineMethod("Touch", MethodAttributes.Public | MethodAttributes.Static, typeof(nint), []).GetILGenerator();
        il.Emit(OpCodes.Ldsflda, field);
        il.Emit(OpCodes.Conv_U);
        il.Emit(OpCodes.Ret);
        type.CreateType().GetMethod("Touch").CreateDelegate<Func<nint>>()();
    }

    static void HoldMethod()
    {
        var method = new DynamicMethod("Nothing", null, []);
        method.GetILGenerator().Emit(OpCodes.Ret);
        held.Add(method.CreateDelegate<Action>());
    }

    static bool RunsOut(Action action)
    {
        try
        {
            for (int i = 0; i < 10_000; i++)
                action();
            return false;
        }
        catch (OutOfMemoryException) { return true; }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Fill()
    {
        ModuleBuilder module = NewModule();
        Console.WriteLine($"large statics: {RunsOut(() => HoldStatic(module, 4_000_000))}");
        Console.WriteLine($"small statics: {RunsOut(() => HoldStatic(module, 100_000))}");
        Console.WriteLine($"dynamic methods: {RunsOut(HoldMethod)}");
        Console.WriteLine($"assemblies: {RunsOut(() => held.Add(NewModule()))}");
        Console.WriteLine($"contexts: {RunsOut(() => held.Add(new AssemblyLoadContext(null, isCollectible: true)))}");
    }

    static void Main()
    {
        Fill();
        held = [];
        HoldMethod();
        held = [];
        for (int i = 0; i < 6; i++)
        {
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
        HoldStatic(NewModule(), 6_000_000); // larger than any block that was freed
        Console.WriteLine("there is room again");
    }
}
