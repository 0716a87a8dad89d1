// The public members of .NET 11 that rest on imports or intrinsics which .NET 10 lacks.
using System;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Threading.Tasks;

static unsafe class Program
{
    // A method with the async flag, whose IL `write` supplies.
    static string RunEmitted(Action<ILGenerator> write)
    {
        var assembly = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Emitted"), AssemblyBuilderAccess.RunAndCollect);
        TypeBuilder type = assembly.DefineDynamicModule("Emitted").DefineType("Holder");
        MethodBuilder method = type.DefineMethod("Run", MethodAttributes.Public | MethodAttributes.Static, typeof(Task<int>), [typeof(Task<int>)]);
        method.SetImplementationFlags(MethodImplAttributes.Async);
        write(method.GetILGenerator());
        var source = new TaskCompletionSource<int>();
        var task = (Task<int>)type.CreateType().GetMethod("Run").Invoke(null, [source.Task]);
        source.SetResult(40);
        return task.Result.ToString();
    }

    static void Main()
    {
        Type pointer = Type.MakeFunctionPointerSignatureType(typeof(int), [typeof(string)]);
        Console.WriteLine($"{pointer.IsFunctionPointer} {typeof(int).MakeFunctionPointerType([typeof(string)]) == typeof(delegate*<string, int>)}");
        Console.WriteLine(typeof(void).MakeFunctionPointerType([], isUnmanaged: true) == typeof(delegate* unmanaged<void>));

        byte* memory = (byte*)RuntimeHelpers.AllocateTypeAssociatedMemory(typeof(Program), 300, 256);
        Console.WriteLine($"{(nuint)memory % 256} {new Span<byte>(memory, 300).ContainsAnyExcept((byte)0)}");

        Console.WriteLine($"{Math.BigMul(ulong.MaxValue, 3UL, out ulong low)} {low} {Math.BigMul(long.MinValue, 3L, out long signedLow)} {signedLow}");

        var collectible = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Brief"), AssemblyBuilderAccess.RunAndCollect);
        Type brief = collectible.DefineDynamicModule("Brief").DefineType("Brief").CreateType();
        foreach (Type type in new[] { typeof(string), brief })
            Console.WriteLine($"{type.IsCollectible} {type.MakeArrayType().IsCollectible} {type.MakePointerType().IsCollectible} " +
                              $"{type.Assembly.IsCollectible} {typeof(Array).GetMethod("Empty").MakeGenericMethod(type).IsCollectible}");

        MethodInfo wait = typeof(AsyncHelpers).GetMethod("Await", 1, [typeof(Task<>).MakeGenericType(Type.MakeGenericMethodParameter(0))]);
        Console.WriteLine(RunEmitted(il =>
        {
            il.Emit(OpCodes.Ldc_I4_2);
            il.Emit(OpCodes.Ldarg_0);
            il.Emit(OpCodes.Call, wait.MakeGenericMethod(typeof(int)));
            il.Emit(OpCodes.Add);
            il.Emit(OpCodes.Ret);
        }));
        try { wait.MakeGenericMethod(typeof(int)).Invoke(null, [Task.FromResult(1)]); }
        catch (NotSupportedException) { Console.WriteLine("an await helper cannot be invoked"); }
    }
}
