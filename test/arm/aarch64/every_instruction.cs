// env: QEMU_CPU=neoverse-n1
// Calls every method of AdvSimd and its sister classes, and those of Vector64, on edge values and random ones. Each line
// has a hash of all that the overloads of one name return, store and throw. With names as arguments, each overload of
// those gets a line.
using System;
using System.Collections.Generic;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.InteropServices;
using System.Runtime.Intrinsics;
using System.Runtime.Intrinsics.Arm;

static unsafe class Program
{
    // A buffer has the arguments, the memory that a pointer among them points into, and the result.
    const int Slot = 64, Memory = 8 * Slot, Result = Memory + 2 * Slot, BufferBytes = Result + Slot, Buffers = 40;

    // An immediate operand is `variable` if `call` is 0, and otherwise one of the caller's literals.
    delegate void Caller(byte* buffer, int variable, int call);

    static readonly Type[] Lanes = [typeof(sbyte), typeof(byte), typeof(short), typeof(ushort), typeof(int), typeof(uint), typeof(long), typeof(ulong), typeof(float), typeof(double)];

    static readonly ulong[] Edges =
    [
        0, ulong.MaxValue, 0x8080808080808080, 0x7F7F7F7F7F7F7F7F, 0x8000800080008000, 0x7FFF7FFF7FFF7FFF,
        0x8000000080000000, 0x7FFFFFFF7FFFFFFF, 0x8000000000000000, 0x7FFFFFFFFFFFFFFF, 0x7F800000FF800000,
        0x7FF0000000000000, 0x40200000BFC00000, 0xC004000000000000, 0x4F0000003F000000, 0x43E0000000000000,
    ];

    static readonly byte* inputs = (byte*)NativeMemory.Alloc(Buffers * BufferBytes), buffer = (byte*)NativeMemory.Alloc(BufferBytes);
    static ulong state = 64, hash;

    static ulong Next()
    {
        state = state * 6364136223846793005 + 1442695040888963407;
        return state ^ state >> 29;
    }

    static ulong NextWord(int kind) => kind switch
    {
        0 => Next(),
        1 => Next() & 0x4703470F47034707,
        2 => Edges[Next() % (ulong)Edges.Length],
        3 => BitConverter.DoubleToUInt64Bits((short)Next() / 4.0),
        4 => (ulong)BitConverter.SingleToUInt32Bits((short)Next() / 4f) << 32 | BitConverter.SingleToUInt32Bits((sbyte)Next() / 2f),
        5 => ~(Next() & 0x0707070707070707),
        6 => Next() & 0x0101010101010101 & Next(),
        _ => NextWord((int)(Next() % 7)),
    };

    static bool IsImmediate(ParameterInfo[] parameters, int i) =>
        i > 0 && parameters[i - 1].ParameterType.IsGenericType &&
        (parameters[i].ParameterType == typeof(byte) || parameters[i].Name is "index" or "shiftCount");

    static void EmitAddress(ILGenerator il, int offset)
    {
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Ldc_I4, offset);
        il.Emit(OpCodes.Add);
    }

    static void EmitCall(ILGenerator il, MethodInfo method, ParameterInfo[] parameters, int? literal)
    {
        if (method.ReturnType != typeof(void))
            EmitAddress(il, Result);
        for (int i = 0; i < parameters.Length; i++)
        {
            Type type = parameters[i].ParameterType;
            if (!IsImmediate(parameters, i))
            {
                EmitAddress(il, type.HasElementType ? Memory + 3 : i * Math.Min(Slot, Memory / parameters.Length));
                if (!type.HasElementType)
                    il.Emit(OpCodes.Ldobj, type);
            }
            else if (literal is int value)
                il.Emit(OpCodes.Ldc_I4, value);
            else
                il.Emit(OpCodes.Ldarg_1);
        }
        il.Emit(OpCodes.Call, method);
        if (method.ReturnType != typeof(void))
            il.Emit(OpCodes.Stobj, method.ReturnType);
        il.Emit(OpCodes.Ret);
    }

    static Caller MakeCaller(MethodInfo method, ParameterInfo[] parameters, int[] literals)
    {
        var caller = new DynamicMethod(method.Name, null, [typeof(byte*), typeof(int), typeof(int)], typeof(Program));
        ILGenerator il = caller.GetILGenerator();
        for (int i = 0; i < literals.Length; i++)
        {
            Label next = il.DefineLabel();
            il.Emit(OpCodes.Ldarg_2);
            il.Emit(OpCodes.Ldc_I4, i + 1);
            il.Emit(OpCodes.Bne_Un, next);
            EmitCall(il, method, parameters, literals[i]);
            il.MarkLabel(next);
        }
        EmitCall(il, method, parameters, null);
        return caller.CreateDelegate<Caller>();
    }

    static void Mix(ulong word) => hash = ulong.RotateLeft(hash ^ word, 23) * 0x9E3779B97F4A7C15 + 1;

    static bool Run(Caller caller, int variable, int call, int rounds, bool numbersOnly)
    {
        for (int round = 0; round < rounds; round++)
        {
            int input = (variable * rounds + round) % Buffers;
            Buffer.MemoryCopy(inputs + (numbersOnly ? input / 8 * 8 + 3 + input % 2 : input) * BufferBytes, buffer, BufferBytes, BufferBytes);
            try
            {
                caller(buffer, variable, call);
            }
            catch (Exception e) when (e is ArgumentOutOfRangeException or ArithmeticException)
            {
                Mix((ulong)e.HResult);
                return false;
            }
            for (int offset = Memory; offset < BufferBytes; offset += sizeof(ulong))
                Mix(*(ulong*)(buffer + offset));
        }
        return true;
    }

    static void Test(MethodInfo method)
    {
        ParameterInfo[] parameters = method.GetParameters();
        bool hasImmediate = false;
        for (int i = 0; i < parameters.Length; i++)
            hasImmediate |= IsImmediate(parameters, i);
        Type tuple = Array.Find(parameters, p => p.ParameterType.Name.StartsWith("ValueTuple", StringComparison.Ordinal))?.ParameterType;
        int[] literals = !hasImmediate ? [] : tuple == null ? [1, 8] : [0, 1, (int)tuple.GenericTypeArguments[0].GetProperty("Count").GetValue(null) - 1];
        Caller caller = MakeCaller(method, parameters, literals);

        // Which NaN a portable method gives is not specified.
        bool numbersOnly = method.DeclaringType.Namespace == typeof(Vector64).Namespace && method.ReturnType.GenericTypeArguments is [Type lane] && (lane == typeof(float) || lane == typeof(double));
        if (!hasImmediate)
        {
            Run(caller, 0, 0, Buffers, numbersOnly);
            return;
        }
        for (int variable = 0; tuple == null && variable <= 65 && (Run(caller, variable, 0, 8, numbersOnly) || variable == 0);)
            variable++;
        if (tuple == null)
            Run(caller, 250, 0, 8, numbersOnly);
        for (int i = 0; i < literals.Length; i++)
        {
            Run(caller, literals[i], i + 1, 8, numbersOnly);
            // CoreCLR crashes on a variable lane of a tuple, so there the literal stands in for it.
            if (tuple != null)
                Run(caller, literals[i], AppContext.GetData("Clivm.Version") == null ? i + 1 : 0, 8, numbersOnly);
        }
    }

    // Leaves out what is unspecified, what takes objects or spans, and the transcendental functions, which are IL.
    static bool IsComparable(MethodInfo method)
    {
        string name = method.Name;
        if (name.Contains("Unsafe") || name.Contains("Native") || name.Contains("Aligned") || name.Contains("Estimate") ||
            name is "Sin" or "Cos" or "SinCos" or "Exp" or "Log" or "Log2" or "Hypot")
            return false;
        return Array.TrueForAll(method.GetParameters(), p => p.ParameterType.IsPointer || p.ParameterType is { IsValueType: true, IsByRefLike: false, IsEnum: false });
    }

    static bool MentionsVector64(MethodInfo method) =>
        method.ReturnType.Name == "Vector64`1" || Array.Exists(method.GetParameters(), p => p.ParameterType.Name == "Vector64`1");

    static MethodInfo[] MethodsOf(Type type) => type.GetMethods(BindingFlags.Public | BindingFlags.Static | BindingFlags.DeclaredOnly);

    static IEnumerable<MethodInfo> PortableMethods()
    {
        foreach (MethodInfo method in (MethodInfo[])[.. MethodsOf(typeof(Vector64)), .. Array.FindAll(MethodsOf(typeof(Vector128)), MentionsVector64)])
            if (IsComparable(method) && method.GetGenericArguments().Length is int count and < 2)
                foreach (Type lane in count == 0 ? [null] : Lanes)
                    yield return lane == null ? method : method.MakeGenericMethod(lane);
        foreach (Type lane in Lanes)
            foreach (MethodInfo method in MethodsOf(typeof(Vector64<>).MakeGenericType(lane)))
                yield return method;
    }

    static void Main(string[] names)
    {
        for (int i = 0; i < Buffers * BufferBytes / sizeof(ulong); i++)
            ((ulong*)inputs)[i] = NextWord(i * sizeof(ulong) / BufferBytes % 8);

        List<MethodInfo> methods = [.. PortableMethods()];
        foreach (Type type in (Type[])[typeof(AdvSimd), typeof(Aes), typeof(Sha1), typeof(Sha256), typeof(Dp), typeof(Rdm)])
            methods.AddRange([.. MethodsOf(type), .. MethodsOf(type.GetNestedType("Arm64"))]);

        // Hashes are added up, so that the order of the overloads does not matter.
        var sums = new SortedDictionary<string, ulong>(StringComparer.Ordinal);
        foreach (MethodInfo method in methods)
        {
            if (names.Length > 0 && Array.IndexOf(names, method.Name) < 0)
                continue;
            hash = 0;
            Test(method);
            Type owner = method.DeclaringType.DeclaringType ?? method.DeclaringType;
            string key = names.Length > 0 ? $"{owner.Name} {method}" : $"{owner.Name}.{method.Name}";
            sums[key] = sums.GetValueOrDefault(key) + hash;
        }
        foreach (var (key, sum) in sums)
            Console.WriteLine($"{key} {(uint)(sum >> 32):x8}");
        Console.WriteLine($"{methods.Count} methods");
    }
}
