// Calls every method of the classes that clivm supports, on seeded operands, and prints a hash of the results of each.
// A method is called by reflection, and from emitted code, which gives it its constant operand as a constant.
using System;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.InteropServices;
using System.Runtime.Intrinsics;
using System.Runtime.Intrinsics.X86;

static unsafe class Program
{
    static readonly byte* Memory = (byte*)NativeMemory.AlignedAlloc(32, 16);
    static readonly byte[] Corners = { 0, 0, 0, 0, 1, 0x7F, 0x80, 0xFF };
    static Random random;

    static void Fill(Span<byte> bytes, Type lane)
    {
        random.NextBytes(bytes);
        if (random.Next(2) == 0)
            random.GetItems(Corners, bytes);
        if (lane == typeof(float))
            foreach (ref float f in MemoryMarshal.Cast<byte, float>(bytes))
                f = random.Next(8) == 0 ? float.NaN : random.Next(-9, 10) / 4f;
        if (lane == typeof(double))
            foreach (ref double d in MemoryMarshal.Cast<byte, double>(bytes))
                d = random.Next(8) == 0 ? double.NaN : random.Next(-9, 10) / 4.0;
    }

    static object Read<T>(byte[] bytes) where T : struct => MemoryMarshal.Read<T>(bytes);

    static object Operand(Type type)
    {
        if (type.IsPointer)
        {
            Fill(new Span<byte>(Memory, 32), type.GetElementType());
            return Pointer.Box(Memory, type);
        }
        if (type == typeof(byte))
            return (byte)random.Next(random.Next(2) == 0 ? 8 : 256);
        var bytes = new byte[16];
        Fill(bytes, type.IsGenericType ? type.GenericTypeArguments[0] : type);
        return typeof(Program).GetMethod(nameof(Read), BindingFlags.NonPublic | BindingFlags.Static)
            .MakeGenericMethod(type).Invoke(null, new object[] { bytes });
    }

    static MethodInfo WithConstant(MethodInfo method, Type[] types, object[] operands)
    {
        var caller = new DynamicMethod("Call", method.ReturnType, types);
        ILGenerator il = caller.GetILGenerator();
        for (int i = 0; i < types.Length; i++)
        {
            if (operands[i] is byte constant)
                il.Emit(OpCodes.Ldc_I4, (int)constant);
            else
                il.Emit(OpCodes.Ldarg, (short)i);
        }
        il.Emit(OpCodes.Call, method);
        il.Emit(OpCodes.Ret);
        return caller;
    }

    static string Outcome(MethodInfo method, bool emitted)
    {
        Type[] types = method.GetParameters().Select(p => p.ParameterType).ToArray();
        object[] operands = types.Select(Operand).ToArray();
        try
        {
            object result = (emitted ? WithConstant(method, types, operands) : method).Invoke(null, operands);
            return result + (types.Any(t => t.IsPointer) ? Convert.ToHexString(new Span<byte>(Memory, 32)) : "");
        }
        catch (TargetInvocationException e) when (e.InnerException is ArithmeticException)
        {
            return nameof(ArithmeticException);
        }
    }

    static void Main()
    {
        Type[] classes = { typeof(X86Base), typeof(Sse), typeof(Sse2), typeof(Sse3), typeof(Ssse3), typeof(Sse41), typeof(Sse42) };
        foreach (Type type in classes.Concat(classes.SelectMany(c => c.GetNestedTypes())))
        {
            foreach (MethodInfo method in type.GetMethods(BindingFlags.Public | BindingFlags.Static | BindingFlags.DeclaredOnly))
            {
                random = new Random(1);
                uint hash = 0;
                for (int i = 0; i < 12 && method.Name != nameof(X86Base.CpuId); i++)
                    foreach (char c in Outcome(method, emitted: i % 6 == 5))
                        hash = hash * 31 + c;
                Console.WriteLine($"{type.FullName} {method}: {hash:x}");
            }
        }
        Console.WriteLine(X86Base.CpuId(0, 0).Ebx);
    }
}
