// DynamicMethod's rarer paths: DynamicILInfo, filters, pinned and byref variables, tokens of members, and bad IL.
using System;
using System.Buffers.Binary;
using System.Collections.Generic;
using System.Diagnostics;
using System.Reflection;
using System.Reflection.Emit;

Try("raw body", () =>
{
    var method = new DynamicMethod("Raw", typeof(string), [typeof(int)]);
    DynamicILInfo info = method.GetDynamicILInfo();
    SignatureHelper locals = SignatureHelper.GetLocalVarSigHelper();
    locals.AddArgument(typeof(string));
    info.SetLocalSignature(locals.GetSignature());
    byte[] fine = Token(info.GetTokenFor("fine")), caught = Token(info.GetTokenFor("caught"));
    // try { _ = 1 / arg; result = "fine"; } catch (ArithmeticException) { result = "caught"; } return result;
    info.SetCode([0x17, 0x02, 0x5B, 0x26, 0x72, .. fine, 0x0A, 0xDE, 9, 0x26, 0x72, .. caught, 0x0A, 0xDE, 0, 0x06, 0x2A], 2);
    info.SetExceptions([1, 16, 0, 0, 0, 0, 0, 0, 12, 12, 0, 9, .. Token(info.GetTokenFor(typeof(ArithmeticException).TypeHandle))]);
    var run = method.CreateDelegate<Func<int, string>>();
    return $"{run(1)} {run(0)}";
});
Try("filter and fault", () => Run(il =>
{
    LocalBuilder result = il.DeclareLocal(typeof(object));
    il.BeginExceptionBlock();
    il.BeginExceptionBlock();
    il.ThrowException(typeof(FormatException));
    il.BeginFaultBlock();
    il.EmitWriteLine("fault");
    il.EndExceptionBlock();
    il.BeginExceptFilterBlock();
    il.Emit(OpCodes.Pop);
    il.EmitWriteLine("filter");
    il.Emit(OpCodes.Ldc_I4_1);
    il.BeginCatchBlock(null);
    il.Emit(OpCodes.Callvirt, typeof(object).GetMethod("GetType"));
    il.Emit(OpCodes.Stloc, result);
    il.EndExceptionBlock();
    il.Emit(OpCodes.Ldloc, result);
}));
Try("pinned", () => Run(il =>
{
    LocalBuilder pin = il.DeclareLocal(typeof(byte).MakeByRefType(), pinned: true);
    il.Emit(OpCodes.Ldc_I4_8);
    il.Emit(OpCodes.Newarr, typeof(byte));
    il.Emit(OpCodes.Ldc_I4_0);
    il.Emit(OpCodes.Ldelema, typeof(byte));
    il.Emit(OpCodes.Stloc, pin);
    il.Emit(OpCodes.Ldloc, pin);
    il.Emit(OpCodes.Conv_U);
    il.Emit(OpCodes.Call, typeof(GC).GetMethod("Collect", []));
    il.Emit(OpCodes.Ldloc, pin);
    il.Emit(OpCodes.Conv_U);
    il.Emit(OpCodes.Ceq);
    il.Emit(OpCodes.Box, typeof(bool));
}));
Try("method token", () => Run(il =>
{
    il.Emit(OpCodes.Ldtoken, typeof(List<Uri>).GetMethod("ConvertAll").MakeGenericMethod(typeof(int)));
    il.Emit(OpCodes.Ldtoken, typeof(List<Uri>));
    il.Emit(OpCodes.Call, typeof(MethodBase).GetMethod("GetMethodFromHandle", [typeof(RuntimeMethodHandle), typeof(RuntimeTypeHandle)]));
}));
Try("field token", () => Run(il =>
{
    il.Emit(OpCodes.Ldtoken, typeof(Guid).GetField("Empty"));
    il.Emit(OpCodes.Call, typeof(FieldInfo).GetMethod("GetFieldFromHandle", [typeof(RuntimeFieldHandle)]));
}));
Try("open type token", () => Run(il =>
{
    il.Emit(OpCodes.Ldtoken, typeof(Dictionary<,>));
    il.Emit(OpCodes.Call, typeof(Type).GetMethod("GetTypeFromHandle"));
}));
Try("array methods", () => Run(il =>
{
    il.Emit(OpCodes.Ldc_I4_2);
    il.Emit(OpCodes.Dup);
    il.Emit(OpCodes.Newobj, typeof(Guid[,]).GetConstructor([typeof(int), typeof(int)]));
    il.Emit(OpCodes.Ldc_I4_1);
    il.Emit(OpCodes.Dup);
    il.Emit(OpCodes.Call, typeof(Guid[,]).GetMethod("Get"));
    il.Emit(OpCodes.Box, typeof(Guid));
}));
Try("constrained", () => Run(il =>
{
    il.Emit(OpCodes.Ldloca, il.DeclareLocal(typeof(DayOfWeek)));
    il.Emit(OpCodes.Constrained, typeof(DayOfWeek));
    il.Emit(OpCodes.Callvirt, typeof(object).GetMethod("ToString"));
}));
Try("own frame", () => Run(il =>
{
    il.Emit(OpCodes.Call, typeof(Probe).GetMethod("Caller"));
    il.Emit(OpCodes.Call, typeof(Probe).GetMethod("Collect"));
}));
Try("current method", () => Run(il => il.Emit(OpCodes.Call, typeof(MethodBase).GetMethod("GetCurrentMethod"))));
Try("executing assembly", () => Run(il => il.Emit(OpCodes.Call, typeof(Assembly).GetMethod("GetExecutingAssembly"))) == (object)typeof(Probe).Assembly);
Try("callee outlives its object", () =>
{
    Func<object> outer = Build(il =>
    {
        var inner = new DynamicMethod("Inner", typeof(object), [], typeof(Probe));
        inner.GetILGenerator().Emit(OpCodes.Ldstr, "inner");
        inner.GetILGenerator().Emit(OpCodes.Ret);
        il.Emit(OpCodes.Call, typeof(Probe).GetMethod("Collect"));
        il.Emit(OpCodes.Call, inner);
    });
    return outer();
});
Try("closed", () =>
{
    var method = new DynamicMethod("Closed", typeof(object), [typeof(string)]);
    method.GetILGenerator().Emit(OpCodes.Ldarg_0);
    method.GetILGenerator().Emit(OpCodes.Ret);
    var closed = method.CreateDelegate<Func<object>>("target");
    return $"{closed()} {closed.Method.Name} {closed.Method.DeclaringType == null} {closed.Method.GetParameters().Length}";
});
Try("empty stack", () => Run(il => il.Emit(OpCodes.Add)));
Try("unknown token", () => Run(il => il.Emit(OpCodes.Call, 0x06001234)));
try { Run(il => il.Emit(OpCodes.Call, typeof(Array).GetMethod("Empty"))); }
catch (SystemException) { Console.WriteLine("open method: refused"); }

static byte[] Token(int token)
{
    byte[] bytes = new byte[4];
    BinaryPrimitives.WriteInt32LittleEndian(bytes, token);
    return bytes;
}

static Func<object> Build(Action<ILGenerator> body)
{
    var method = new DynamicMethod("Generated", typeof(object), [], typeof(Probe));
    body(method.GetILGenerator());
    method.GetILGenerator().Emit(OpCodes.Ret);
    return method.CreateDelegate<Func<object>>();
}

static object Run(Action<ILGenerator> body)
{
    Func<object> run = Build(body);
    object result = run();
    GC.KeepAlive(run);
    return result;
}

static void Try(string label, Func<object> work)
{
    try { Console.WriteLine($"{label}: {work() ?? "null"}"); }
    catch (Exception e) { Console.WriteLine($"{label}: {e.GetType().Name} {e.InnerException?.GetType().Name}".TrimEnd()); }
}

static class Probe
{
    [System.Runtime.CompilerServices.MethodImpl(System.Runtime.CompilerServices.MethodImplOptions.NoInlining)]
    public static object Caller() => new StackFrame(1).GetMethod().Name;

    public static void Collect()
    {
        for (int i = 0; i < 4; i++)
        {
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
    }
}
