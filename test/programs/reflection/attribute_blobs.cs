// Attribute values that are cut short or wrong, and attributes that the decorated code may not see.
using System;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;

ConstructorInfo takesObject = typeof(NoteAttribute).GetConstructor([typeof(object)]);
ConstructorInfo takesArray = typeof(NoteAttribute).GetConstructor([typeof(int[])]);
ConstructorInfo takesType = typeof(NoteAttribute).GetConstructor([typeof(Type)]);
ModuleBuilder module = AssemblyBuilder.DefineDynamicAssembly(new("Decorated"), AssemblyBuilderAccess.Run).DefineDynamicModule("Decorated");
int count = 0;

Read("boxed int", takesObject, [1, 0, 8, 7, 0, 0, 0, 0, 0]);
Read("boxed null string", takesObject, [1, 0, 0x0E, 0xFF, 0, 0]);
Read("array in a box", takesObject, [1, 0, 0x1D, 0x51, 2, 0, 0, 0, 2, 1, 0x0E, 1, 65, 0, 0]);
Read("null array", takesArray, [1, 0, 0xFF, 0xFF, 0xFF, 0xFF, 0, 0]);
Read("named field", takesType, [1, 0, 0xFF, 1, 0, 0x53, 0x51, 5, .. "Value"u8, 5, 9]);
Read("wrong prolog", takesObject, [2, 0, 8, 7, 0, 0, 0, 0, 0]);
Read("unknown tag", takesObject, [1, 0, 0x77, 0, 0]);
Read("cut short", takesObject, [1, 0, 8, 7]);
Read("string too long", takesObject, [1, 0, 0x0E, 60, 65]);
Read("array too long", takesArray, [1, 0, 9, 0, 0, 0, 1, 0, 0, 0]);
Read("bytes left over", takesObject, [1, 0, 2, 1, 0, 0, 5]);
Read("absent type", takesType, [1, 0, 3, .. "Not"u8, 0, 0]);
Read("absent field", takesType, [1, 0, 0xFF, 1, 0, 0x53, 5, 1, 65, 9]);
Read("neither field nor property", takesType, [1, 0, 0xFF, 1, 0, 0x11, 5, 1, 65, 9]);
Read("internal to another assembly", typeof(HiddenAttribute).GetConstructors()[0], [1, 0, 0, 0]);
Read("private constructor", typeof(NoteAttribute).GetConstructor((BindingFlags)36, []), [1, 0, 0, 0]);

void Read(string label, ConstructorInfo constructor, byte[] blob)
{
    TypeBuilder type = module.DefineType($"T{count++}");
    type.SetCustomAttribute(constructor, blob);
    Try(label, () => $"[{string.Join(",", type.CreateType().GetCustomAttributes(false))}]");
}

static void Try(string label, Func<object> work)
{
    try { Console.WriteLine($"{label}: {work() ?? "null"}"); }
    catch (Exception e) { Console.WriteLine($"{label}: {e.GetType().Name} {e.InnerException?.GetType().Name}".TrimEnd()); }
}

public class NoteAttribute : Attribute
{
    public object Value;

    public NoteAttribute(object value) => Value = value;

    public NoteAttribute(int[] value) => Value = value;

    public NoteAttribute(Type value) => Value = value;

    NoteAttribute() { }

    public override string ToString() => Value is object[] items ? string.Join("+", items) : $"{Value?.GetType().Name} {Value}";
}

class HiddenAttribute : Attribute;
