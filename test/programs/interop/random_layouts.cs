// Native sizes and offsets of seeded random structs, and a round trip of each through native memory.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.InteropServices;

var random = new Random(1);
var module = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Layouts"), AssemblyBuilderAccess.Run).DefineDynamicModule("Layouts");
var types = new List<Type>
{
    typeof(bool), typeof(char), typeof(byte), typeof(short), typeof(int), typeof(long), typeof(float), typeof(double),
    typeof(nint), typeof(string), typeof(decimal), typeof(Guid), typeof(DayOfWeek),
};
int scalars = types.Count;

for (int n = 0; n < 130; n++)
{
    var charSet = random.Next(2) == 0 ? TypeAttributes.AnsiClass : TypeAttributes.UnicodeClass;
    var packing = random.GetItems([PackingSize.Unspecified, PackingSize.Unspecified, PackingSize.Size1, PackingSize.Size2, PackingSize.Size4], 1)[0];
    var builder = module.DefineType($"S{n}", TypeAttributes.Public | TypeAttributes.Sealed | TypeAttributes.SequentialLayout | charSet, typeof(ValueType), packing);
    int count = random.Next(1, 6);
    for (int f = 0; f < count; f++)
        builder.DefineField($"F{f}", types[random.Next(random.Next(4) == 0 ? types.Count : scalars)], FieldAttributes.Public);
    Type type = builder.CreateType();
    types.Add(type);

    object value = Fill(type);
    nint block = Marshal.AllocHGlobal(Marshal.SizeOf(type));
    Marshal.StructureToPtr(value, block, fDeleteOld: false);
    bool same = Show(value) == Show(Marshal.PtrToStructure(block, type));
    Marshal.DestroyStructure(block, type);
    Marshal.FreeHGlobal(block);
    var offsets = type.GetFields().Select(field => $"{field.FieldType.Name}@{Marshal.OffsetOf(type, field.Name)}");
    string layout = HasPointer(type) ? "depends on the pointer size" : $"{Marshal.SizeOf(type)}: {string.Join(" ", offsets)}";
    Console.WriteLine($"{type.Name} {packing} {same} {layout}");
}

bool HasPointer(Type type) => types.IndexOf(type) < scalars
    ? type == typeof(nint) || type == typeof(string)
    : type.GetFields().Any(field => HasPointer(field.FieldType));

object Fill(Type type)
{
    int number = random.Next(1, 120);
    if (type == typeof(Guid))
        return new Guid(number, 1, 2, new byte[8]);
    if (type == typeof(nint))
        return (nint)number;
    if (type.IsEnum)
        return Enum.ToObject(type, number);
    if (types.IndexOf(type) < scalars)
        return Convert.ChangeType(number, type);
    object value = Activator.CreateInstance(type);
    foreach (FieldInfo field in type.GetFields())
        field.SetValue(value, Fill(field.FieldType));
    return value;
}

string Show(object value) => types.IndexOf(value.GetType()) < scalars
    ? value.ToString()
    : $"({string.Join(",", value.GetType().GetFields().Select(field => Show(field.GetValue(value))))})";
