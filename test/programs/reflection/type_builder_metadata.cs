// TypeBuilder's further rows: pseudo attributes, constants, events, nested and global members, data, handlers,
// generic methods, references between dynamic assemblies, and types that are needed before they are created.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

const MethodAttributes Static = MethodAttributes.Public | MethodAttributes.Static;
const TypeAttributes Struct = TypeAttributes.Public | TypeAttributes.Sealed;
ModuleBuilder module = NewModule("First");

TypeBuilder overlay = module.DefineType("Union", Struct, typeof(ValueType));
overlay.SetCustomAttribute(Attribute<StructLayoutAttribute>([LayoutKind.Explicit], ("Size", 24), ("CharSet", CharSet.Unicode)));
overlay.SetCustomAttribute(Attribute<SerializableAttribute>([]));
overlay.DefineField("Whole", typeof(long), FieldAttributes.Public).SetOffset(0);
overlay.DefineField("High", typeof(int), FieldAttributes.Public).SetCustomAttribute(Attribute<FieldOffsetAttribute>([4]));
Type unionType = overlay.CreateType();
object box = Activator.CreateInstance(unionType);
unionType.GetField("Whole").SetValue(box, 7L << 32);
Console.WriteLine($"layout: {unionType.Attributes}; {Marshal.SizeOf(unionType)} {unionType.GetField("High").GetValue(box)}");

TypeBuilder native = module.DefineType("Native", TypeAttributes.Public);
MethodBuilder length = native.DefineMethod("Length", Static, typeof(nint), [typeof(string)]);
length.SetCustomAttribute(Attribute<DllImportAttribute>(["libc"], ("EntryPoint", "strlen"), ("PreserveSig", true)));
ParameterBuilder text = length.DefineParameter(1, ParameterAttributes.None, "text");
text.SetCustomAttribute(Attribute<MarshalAsAttribute>([UnmanagedType.LPUTF8Str]));
text.SetCustomAttribute(Attribute<OptionalAttribute>([]));
text.SetConstant("none");
native.DefinePInvokeMethod("abs", "libc", Static, CallingConventions.Standard, typeof(int), [typeof(int)],
    CallingConvention.Cdecl, CharSet.Ansi).SetImplementationFlags(MethodImplAttributes.PreserveSig);
native.DefineField("Pi", typeof(double), FieldAttributes.Public | FieldAttributes.Static | FieldAttributes.Literal).SetConstant(3.25);
MethodBuilder add = Define(native, "add_Changed", typeof(void), [typeof(Action)], _ => { });
add.SetCustomAttribute(Attribute<MethodImplAttribute>([MethodImplOptions.NoInlining]));
native.DefineEvent("Changed", EventAttributes.None, typeof(Action)).SetAddOnMethod(add);
Type nativeType = native.CreateType();
ParameterInfo parameter = nativeType.GetMethod("Length").GetParameters()[0];
Console.WriteLine($"imports: {Call(nativeType, "Length", "h\u00e9")} {Call(nativeType, "abs", -4)}");
Console.WriteLine($"parameter: {parameter.Name} {parameter.Attributes} {parameter.DefaultValue}");
Console.WriteLine($"constant: {nativeType.GetField("Pi").GetRawConstantValue()}");
Console.WriteLine($"event: {nativeType.GetEvent("Changed").AddMethod.MethodImplementationFlags}");

FieldBuilder data = module.DefineInitializedData("Data", [1, 2, 3, 42], FieldAttributes.Public);
MethodBuilder global = module.DefineGlobalMethod("Last", Static, typeof(int), []);
ILGenerator body = global.GetILGenerator();
body.Emit(OpCodes.Ldsflda, data);
body.Emit(OpCodes.Ldc_I4_3);
body.Emit(OpCodes.Add);
body.Emit(OpCodes.Ldind_U1);
body.Emit(OpCodes.Ret);
module.CreateGlobalFunctions();
Console.WriteLine($"global: {module.GetMethod("Last").Invoke(null, null)}");

// The members of two types are defined in turns, and the outer one is created while the inner one is still open.
TypeBuilder outer = module.DefineType("Space.Outer", TypeAttributes.Public);
TypeBuilder inner = outer.DefineNestedType("Inner", TypeAttributes.NestedPublic | TypeAttributes.Sealed, typeof(ValueType));
foreach (int i in Enumerable.Range(0, 3))
{
    inner.DefineField($"i{i}", typeof(long), FieldAttributes.Public);
    outer.DefineField($"o{i}", i == 1 ? inner : typeof(byte), FieldAttributes.Public);
}
MethodBuilder wrap = outer.DefineMethod("Wrap", Static);
Type item = wrap.DefineGenericParameters("T")[0];
((GenericTypeParameterBuilder)item).SetInterfaceConstraints(typeof(IComparable));
wrap.SetParameters(item);
wrap.SetReturnType(typeof(object));
body = wrap.GetILGenerator();
body.Emit(OpCodes.Ldarg_0);
body.Emit(OpCodes.Newobj, TypeBuilder.GetConstructor(typeof(Tuple<>).MakeGenericType(item), typeof(Tuple<>).GetConstructors()[0]));
body.Emit(OpCodes.Ret);
Define(outer, "Divide", typeof(string), [typeof(int)], il =>
{
    LocalBuilder result = il.DeclareLocal(typeof(string));
    il.BeginExceptionBlock();
    il.Emit(OpCodes.Ldc_I4_1);
    il.Emit(OpCodes.Ldarg_0);
    il.Emit(OpCodes.Div);
    il.Emit(OpCodes.Call, typeof(Convert).GetMethod("ToString", [typeof(int)]));
    il.Emit(OpCodes.Stloc, result);
    il.BeginCatchBlock(typeof(ArithmeticException));
    il.Emit(OpCodes.Callvirt, typeof(Exception).GetMethod("get_Message"));
    il.Emit(OpCodes.Stloc, result);
    il.BeginFinallyBlock();
    il.EmitWriteLine("finally");
    il.EndExceptionBlock();
    il.Emit(OpCodes.Ldloc, result);
});
Console.WriteLine($"not yet by name: {outer.Assembly.GetType("Space.Outer") == null}");
AppDomain.CurrentDomain.TypeResolve += (_, e) =>
{
    Console.WriteLine($"TypeResolve: {e.Name}");
    return inner.CreateType().Assembly;
};
Type outerType = outer.CreateType();
Console.WriteLine($"fields: {string.Join(", ", outerType.GetFields().AsEnumerable())}; {outerType.GetNestedType("Inner").GetFields().Length}");
Console.WriteLine($"handlers: {Call(outerType, "Divide", 0)}");

// The second assembly calls a method whose own assembly no name binds to, and one whose signature has nested types.
TypeBuilder user = NewModule("Second").DefineType("User", TypeAttributes.Public);
Define(user, "Use", typeof(object), [typeof(Dictionary<string, int>)], il =>
{
    il.Emit(OpCodes.Ldarg_0);
    il.Emit(OpCodes.Callvirt, typeof(Dictionary<string, int>).GetMethod("get_Keys"));
    il.Emit(OpCodes.Call, typeof(Enumerable).GetMethods().First(m => m.Name == "Last" && m.GetParameters().Length == 1).MakeGenericMethod(typeof(string)));
    il.Emit(OpCodes.Call, outerType.GetMethod("Wrap").MakeGenericMethod(typeof(string)));
});
Define(user, "Corner", typeof(int), [typeof(int[,])], il =>
{
    il.Emit(OpCodes.Ldarg_0);
    il.Emit(OpCodes.Ldc_I4_1);
    il.Emit(OpCodes.Ldc_I4_1);
    il.Emit(OpCodes.Call, typeof(int[,]).GetMethod("Get"));
});
Type userType = user.CreateType();
Console.WriteLine($"across assemblies: {Call(userType, "Use", new Dictionary<string, int> { ["key"] = 1 })}");
Console.WriteLine($"array method: {Call(userType, "Corner", new[,] { { 1, 2 }, { 3, 4 } })}");

module.DefineType("Unfinished");
try { outerType.Assembly.GetTypes(); } catch (ReflectionTypeLoadException e) { Console.WriteLine(e.LoaderExceptions.Single().GetType()); }

static ModuleBuilder NewModule(string name) =>
    AssemblyBuilder.DefineDynamicAssembly(new AssemblyName(name), AssemblyBuilderAccess.Run).DefineDynamicModule(name);

static MethodBuilder Define(TypeBuilder type, string name, Type result, Type[] parameters, Action<ILGenerator> emit)
{
    MethodBuilder method = type.DefineMethod(name, Static, result, parameters);
    emit(method.GetILGenerator());
    method.GetILGenerator().Emit(OpCodes.Ret);
    return method;
}

static object Call(Type type, string name, object argument) => type.GetMethod(name).Invoke(null, [argument]);

static CustomAttributeBuilder Attribute<T>(object[] arguments, params (string Name, object Value)[] fields) =>
    new(typeof(T).GetConstructor(arguments.Select(a => a.GetType()).ToArray()), arguments,
        fields.Select(f => typeof(T).GetField(f.Name)).ToArray(), fields.Select(f => f.Value).ToArray());
