// The managed and native offsets of classes with a declared layout that derive from others.
using System;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

static class Program
{
    record Shape(string Name, bool Explicit, Type[] Fields, int Pack = 0, int Size = 0);

    static readonly Shape[] Shapes =
    [
        new("seq()", false, []),
        new("seq(byte)", false, [typeof(byte)]),
        new("seq(long,byte)", false, [typeof(long), typeof(byte)]),
        new("seq(byte,int) pack 1", false, [typeof(byte), typeof(int)], Pack: 1),
        new("seq(short) size 6", false, [typeof(short)], Size: 6),
        new("seq(bool)", false, [typeof(bool)]),
        new("exp()", true, []),
        new("exp(byte)", true, [typeof(byte)]),
        new("exp(long,byte)", true, [typeof(long), typeof(byte)]),
    ];

    static readonly ModuleBuilder Module = AssemblyBuilder.DefineDynamicAssembly(new("Layouts"), AssemblyBuilderAccess.Run).DefineDynamicModule("Layouts");
    static int count;

    static Type Define(Shape shape, Type parent)
    {
        TypeAttributes layout = shape.Explicit ? TypeAttributes.ExplicitLayout : TypeAttributes.SequentialLayout;
        TypeBuilder type = Module.DefineType($"T{count++}", TypeAttributes.Public | layout, parent, (PackingSize)shape.Pack, shape.Size);
        for (int i = 0; i < shape.Fields.Length; i++)
        {
            FieldBuilder field = type.DefineField($"f{count++}", shape.Fields[i], FieldAttributes.Public);
            if (shape.Explicit)
                field.SetOffset(8 * i);
        }
        return type.CreateType();
    }

    static int ManagedOffset(FieldInfo field)
    {
        var method = new DynamicMethod("Offset", typeof(int), [typeof(object)]);
        ILGenerator il = method.GetILGenerator();
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Ldflda, field);
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Ldflda, typeof(StrongBox<byte>).GetField("Value"));
        il.Emit(OpCodes.Sub);
        il.Emit(OpCodes.Conv_I4);
        il.Emit(OpCodes.Ret);
        return method.CreateDelegate<Func<object, int>>()(RuntimeHelpers.GetUninitializedObject(field.DeclaringType));
    }

    static string Describe(params Shape[] chain)
    {
        try
        {
            Type type = chain.Aggregate(typeof(object), (parent, shape) => Define(shape, parent));
            FieldInfo[] fields = type.GetFields(BindingFlags.Public | BindingFlags.Instance | BindingFlags.DeclaredOnly);
            return $"managed {string.Join(",", fields.Select(ManagedOffset))} native {string.Join(",", fields.Select(f => Marshal.OffsetOf(type, f.Name)))} of {Marshal.SizeOf(type)}";
        }
        catch (TypeLoadException) { return "refused"; }
    }

    static void Main()
    {
        foreach (Shape parent in Shapes)
            foreach (Shape child in Shapes)
                Console.WriteLine($"{parent.Name} > {child.Name}: {Describe(parent, child)}; then {Describe(parent, child, Shapes[1])}; or {Describe(parent, child, Shapes[7])}");
    }
}
