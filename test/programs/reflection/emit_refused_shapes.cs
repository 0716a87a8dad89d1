// Which odd definitions Reflection.Emit refuses, with what exception, and which flags it keeps.
using System;
using System.Collections.Generic;
using System.Reflection;
using System.Reflection.Emit;

var module = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Made"), AssemblyBuilderAccess.Run).DefineDynamicModule("Made");
int count = 0;

void Try(string name, Action<TypeBuilder> shape, Func<Type, object> look = null, TypeAttributes flags = 0)
{
    TypeBuilder type = module.DefineType($"T{count++}", TypeAttributes.Public | flags);
    try { shape(type); Type made = type.CreateType(); Console.WriteLine($"{name}: created {look?.Invoke(made)}"); }
    catch (Exception e) { Console.WriteLine($"{name}: {e.GetType().Name}"); }
}

MethodBuilder Method(TypeBuilder type, string name, MethodAttributes flags, Type result = null)
{
    MethodBuilder method = type.DefineMethod(name, MethodAttributes.Public | flags, result, []);
    method.GetILGenerator().ThrowException(typeof(Exception));
    return method;
}

foreach (Type odd in new[] { typeof(KeyValuePair<,>), typeof(List<>), typeof(List<>).GetGenericArguments()[0] })
{
    Try($"base {odd}", t => t.SetParent(odd));
    Try($"interface {odd}", t => t.AddInterfaceImplementation(odd));
}
Try("open declaration", t =>
{
    t.AddInterfaceImplementation(typeof(IRun<int>));
    t.DefineMethodOverride(Method(t, "Run", MethodAttributes.Virtual), typeof(IRun<>).GetMethod("Run"));
});
foreach (var slot in new[] { MethodAttributes.ReuseSlot, MethodAttributes.NewSlot })
    foreach (string name in new[] { "Own", "ToString" })
        Try($"{name} overrides itself, {slot}", t =>
        {
            MethodBuilder method = Method(t, name, MethodAttributes.Virtual | slot, typeof(string));
            t.DefineMethodOverride(method, method);
        });
foreach (int offset in new[] { -1, int.MinValue })
    Try($"offset {offset}", t => t.DefineField("x", typeof(int), FieldAttributes.Public).SetOffset(offset), flags: TypeAttributes.ExplicitLayout);
foreach (int flags in new[] { -1, 0x8000, 0x600, 0x1F00 })
{
    Try($"event {flags:X}", t => t.DefineEvent("E", (EventAttributes)flags, typeof(Action)).SetAddOnMethod(Method(t, "Add", 0)), t => (int)t.GetEvent("E").Attributes);
    Try($"property {flags:X}", t => t.DefineProperty("P", (PropertyAttributes)flags, typeof(int), []).SetGetMethod(Method(t, "Get", 0, typeof(int))), t => (int)t.GetProperty("P").Attributes);
}
Try("static field access 7", t => t.DefineField("x", typeof(int), FieldAttributes.FieldAccessMask | FieldAttributes.Static));
Try("literal instance field", t => t.DefineField("x", typeof(int), FieldAttributes.Public | FieldAttributes.Literal));
Try("method access 7", t => Method(t, "M", MethodAttributes.MemberAccessMask));
foreach (Type underlying in new[] { typeof(void*), typeof(nint), typeof(double), typeof(bool) })
    Try($"enum of {underlying}", _ => module.DefineEnum($"E{count}", TypeAttributes.Public, underlying).CreateType());
Try("runtime async", t => Method(t, "M", 0).SetImplementationFlags((MethodImplAttributes)0x2000));

Delegate open = Delegate.CreateDelegate(typeof(Outer<>.Step), typeof(Console).GetMethod("ResetColor"));
Console.WriteLine($"a delegate of an open type: {open} {open.Method.Name} {open.Equals(open.Clone())}");

public interface IRun<T> { void Run(); }
public class Outer<T> { public delegate void Step(); }
