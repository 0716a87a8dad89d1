// An explicit tail call of an open delegate to a virtual method runs in constant stack.
using System;
using System.Reflection;
using System.Reflection.Emit;

public abstract class Stepper
{
    public static Func<Stepper, int, int> Next;
    public abstract int Step(int left);
}

static class Program
{
    static void Main()
    {
        var assembly = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Steps"), AssemblyBuilderAccess.Run);
        TypeBuilder type = assembly.DefineDynamicModule("Steps").DefineType("Counter", TypeAttributes.Public, typeof(Stepper));
        ILGenerator il = type.DefineMethod("Step", MethodAttributes.Public | MethodAttributes.Virtual, typeof(int), [typeof(int)])
            .GetILGenerator();
        Label more = il.DefineLabel();
        il.Emit(OpCodes.Ldarg_1);
        il.Emit(OpCodes.Brtrue, more);
        il.Emit(OpCodes.Ldc_I4_7);
        il.Emit(OpCodes.Ret);
        il.MarkLabel(more);
        il.Emit(OpCodes.Ldsfld, typeof(Stepper).GetField("Next"));
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Ldarg_1);
        il.Emit(OpCodes.Ldc_I4_1);
        il.Emit(OpCodes.Sub);
        il.Emit(OpCodes.Tailcall);
        il.Emit(OpCodes.Callvirt, typeof(Func<Stepper, int, int>).GetMethod("Invoke"));
        il.Emit(OpCodes.Ret);
        Stepper.Next = typeof(Stepper).GetMethod("Step").CreateDelegate<Func<Stepper, int, int>>();
        Console.WriteLine(Stepper.Next((Stepper)Activator.CreateInstance(type.CreateType()), 2_000_000));
    }
}
