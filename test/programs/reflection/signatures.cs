// Function pointers, custom modifiers, marshalling descriptors, method bodies and raw tokens.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Runtime.InteropServices;

const BindingFlags All = (BindingFlags)62;
foreach (FieldInfo field in typeof(Shapes).GetFields(All))
{
    Type type = field.FieldType, modified = field.GetModifiedFieldType();
    Console.WriteLine($"{field.Name}: {type} required [{Names(field.GetRequiredCustomModifiers())}] visible {type.IsVisible}");
    if (type.IsFunctionPointer)
        Console.WriteLine($"  unmanaged {type.IsUnmanagedFunctionPointer} [{Names(modified.GetFunctionPointerCallingConventions())}] " +
            $"{type.GetFunctionPointerReturnType()} ({Names(type.GetFunctionPointerParameterTypes())}) " +
            $"[{Names(modified.GetFunctionPointerParameterTypes().SelectMany(p => p.GetRequiredCustomModifiers()))}]");
}
Try("nested modifier", () => Names(typeof(Shapes).GetField("Many").GetModifiedFieldType().GetGenericArguments()[1]
    .GetElementType().GetFunctionPointerCallingConventions()));
Try("init", () => Names(typeof(Shapes).GetProperty("Once").SetMethod.ReturnParameter.GetRequiredCustomModifiers()));
Try("in", () => Names(typeof(Shapes).GetMethod("Peek").GetParameters()[1].GetRequiredCustomModifiers()));
Try("array method", () => Names(typeof(int[,]).GetMethod("Get").GetParameters()[0].GetOptionalCustomModifiers()));

foreach (ParameterInfo parameter in typeof(Shapes).GetMethod("Native").GetParameters())
{
    var m = parameter.GetCustomAttribute<MarshalAsAttribute>();
    Console.WriteLine($"{parameter.Name}: {m.Value} {m.ArraySubType} {m.SizeParamIndex} {m.SizeConst} {m.MarshalType} {m.MarshalCookie}.");
}
foreach (FieldInfo field in typeof(Packed).GetFields())
{
    var m = field.GetCustomAttribute<MarshalAsAttribute>();
    Console.WriteLine($"{field.Name}: at {field.GetCustomAttribute<FieldOffsetAttribute>().Value} {m.Value} {m.ArraySubType} {m.SizeConst}");
}
var import = typeof(Shapes).GetMethod("Native").GetCustomAttribute<DllImportAttribute>();
Console.WriteLine($"import: {import.Value} {import.EntryPoint} {import.SetLastError}");
Console.WriteLine($"layout: {typeof(Packed).StructLayoutAttribute.Pack} {typeof(Packed).StructLayoutAttribute.Size}");
Console.WriteLine($"guid: {typeof(Packed).GUID}; stable {typeof(Shapes).GUID == typeof(Shapes).GUID}; own {typeof(Shapes).GUID != typeof(Program).GUID}");

MethodInfo guarded = typeof(Shapes).GetMethod("Guarded").MakeGenericMethod(typeof(Uri));
MethodBody body = guarded.GetMethodBody();
Console.WriteLine($"locals: {string.Join("; ", body.LocalVariables.Where(v => v.IsPinned || v.LocalType.IsGenericType).Select(v => $"{v.LocalType} {v.IsPinned}"))}");
Console.WriteLine($"clauses: {string.Join(" ", body.ExceptionHandlingClauses.Select(c => c.Flags == 0 ? c.CatchType.Name : c.Flags.ToString()))}");
Try("no body", () => typeof(Shapes).GetMethod("Native").GetMethodBody());
Module module = typeof(Shapes).Module;
byte[] il = typeof(Shapes).GetMethod("Text").GetMethodBody().GetILAsByteArray();
Try("string token", () => module.ResolveString(BitConverter.ToInt32(il, Array.IndexOf(il, (byte)0x72) + 1)));
Try("locals token", () => module.ResolveSignature(body.LocalSignatureMetadataToken)[0]);
Try("constant token", () => module.ResolveField(typeof(DayKind).GetField("Rest").MetadataToken).GetRawConstantValue());
Try("field token", () => module.ResolveMember(typeof(Packed).GetField("Name").MetadataToken));
Try("bad type token", () => module.ResolveType(0x02FFFFFF));
Try("bad method token", () => module.ResolveMethod(0x06FFFFFF));
Try("token of another kind", () => module.ResolveMethod(typeof(Shapes).MetadataToken));

static string Names(IEnumerable<Type> types) => string.Join(",", types.Select(t => t.Name));

static void Try(string label, Func<object> work)
{
    try { Console.WriteLine($"{label}: {work() ?? "null"}"); }
    catch (Exception e) { Console.WriteLine($"{label}: {e.GetType().Name} {e.InnerException?.GetType().Name}".TrimEnd()); }
}

enum DayKind : short { Work, Rest = -7 }

[StructLayout(LayoutKind.Explicit, Pack = 2, Size = 64), Guid("01234567-89ab-cdef-0123-456789ABCDEF")]
struct Packed
{
    [FieldOffset(0), MarshalAs(UnmanagedType.ByValTStr, SizeConst = 8)] public string Name;
    [FieldOffset(16), MarshalAs(UnmanagedType.ByValArray, SizeConst = 3, ArraySubType = UnmanagedType.U2)] public short[] Typed;
    [FieldOffset(32), MarshalAs(UnmanagedType.ByValArray, SizeConst = 200)] public byte[] Plain;
}

unsafe class Shapes
{
    public volatile int Flag = 1;
    public delegate*<in int, out string, long> Managed = null;
    public delegate* unmanaged[Cdecl]<Packed*, void> Plain = null;
    public delegate* unmanaged[Stdcall, SuppressGCTransition]<int> Quick = null;
    public Dictionary<int, delegate* unmanaged[Thiscall]<void*, void>[]> Many = null;

    public int Once { get => 0; init { } }

    public virtual void Peek(int first, in decimal second) { }

    public static string Text() => "héllo";

    [DllImport("absent", EntryPoint = "entry", SetLastError = true)]
    public static extern void Native(
        [MarshalAs(UnmanagedType.I4)] int count,
        [MarshalAs(UnmanagedType.LPArray)] int[] bare,
        [MarshalAs(UnmanagedType.LPArray, ArraySubType = UnmanagedType.LPStr, SizeParamIndex = 1, SizeConst = 300)] string[] sized,
        [MarshalAs(UnmanagedType.CustomMarshaler, MarshalType = "Some.Marshaler", MarshalCookie = "crumbs")] object custom);

    public static int Guarded<T>(List<T> items, ref int number)
    {
        try
        {
            foreach (T item in items)
                fixed (int* place = &number)
                    *place += item.GetHashCode();
        }
        catch (FormatException) { return 1; }
        catch (Exception) when (number > 0) { return 2; }
        return 0;
    }
}
