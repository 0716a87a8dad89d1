// Declarations that dotnet refuses are refused, with the same exception; those beside them that it accepts are called.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Runtime.InteropServices;
using System.Runtime.Intrinsics;
using System.Text;
using static System.Runtime.InteropServices.UnmanagedType;

#pragma warning disable CS0618 // AsAny and Currency

class Unmakeable(int value) : CriticalHandle(value)
{
    public override bool IsInvalid => true;
    protected override bool ReleaseHandle() => true;
}

abstract class AbstractHandle() : CriticalHandle(0);

class ConcreteHandle : AbstractHandle
{
    public override bool IsInvalid => true;
    protected override bool ReleaseHandle() => true;
}

struct HoldsObject { public object Value; }
struct HoldsPrices { [MarshalAs(ByValArray, SizeConst = 2, ArraySubType = Currency)] public decimal[] Items; }

static unsafe class Declarations
{
    public delegate void LongAsWord([MarshalAs(SysInt)] long value);
    public delegate void WordAsLong([MarshalAs(I8)] nint value);
    public delegate void WordAsInt([MarshalAs(I4)] nint value);
    public delegate void WordAsWord([MarshalAs(SysUInt)] nint value);
    public delegate void PointerAsWord([MarshalAs(SysInt)] int* value);
    [return: MarshalAs(Currency)] public delegate decimal CurrencyResult();
    public delegate void OutWideString([Out, MarshalAs(LPWStr)] string value);
    public delegate void OutNarrowString([Out, MarshalAs(LPStr)] string value);
    public delegate void AnyByReference([MarshalAs(AsAny)] in object value);
    public delegate void HandleRefByReference(in HandleRef value);
    public delegate void HandleRefAsStruct([MarshalAs(Struct)] HandleRef value);
    public delegate void OffsetArrayIn(ArrayWithOffset value);
    public delegate void OffsetArrayBothWays([In, Out] ArrayWithOffset value);
    public delegate void AbstractHandleByReference(ref SafeHandle value);
    public delegate void UnmakeableHandleByReference(in Unmakeable value);
    public delegate void VectorByReference(ref Vector128<int> value);
    public delegate void Vectors(Vector128<int>[] value);
    public delegate void DatesAsInts([MarshalAs(LPArray, ArraySubType = I4)] DateTime[] value);
    public delegate void GuidsAsInts([MarshalAs(LPArray, ArraySubType = I4)] Guid[] value);
    public delegate void Utf8Strings([MarshalAs(LPArray, ArraySubType = LPUTF8Str)] string[] value);
    public delegate void Prices(ref HoldsPrices value);
}

static class Program
{
    delegate void TakesAny([MarshalAs(AsAny)] object value);
    delegate void TakesAbstractHandle(in AbstractHandle value);
    delegate void TakesDelegate(ref Delegate value);

    [DllImport("libc")] static extern nint labs(RuntimeTypeHandle value);
    [DllImport("libc")] static extern nint labs(RuntimeMethodHandle value);
    [DllImport("libc")] static extern nint labs(RuntimeFieldHandle value);
    [DllImport("libc")] static extern nint labs(nint value);

    static readonly nint Harmless = NativeLibrary.GetExport(NativeLibrary.Load("libc.so.6"), "getpid");

    static void Try(string what, Action action)
    {
        try
        {
            action();
            Console.WriteLine($"{what}: called");
        }
        catch (Exception e)
        {
            Console.WriteLine($"{what}: {(e.InnerException ?? e).GetType().Name}");
        }
    }

    static void Main()
    {
        foreach (Type type in typeof(Declarations).GetNestedTypes().OrderBy(type => type.Name, StringComparer.Ordinal))
        {
            var arguments = new object[type.GetMethod("Invoke").GetParameters().Length];
            Try(type.Name, () => Marshal.GetDelegateForFunctionPointer(Harmless, type).DynamicInvoke(arguments));
        }

        object[] values =
        [
            1, true, 1m, "text", new StringBuilder(), new int[1, 1], new DayOfWeek[1], DayOfWeek.Monday, DateTime.MinValue,
            new string[1], new Guid[1], new Unmakeable(1), new ArrayWithOffset(), new KeyValuePair<int, int>(), new HoldsObject(),
        ];
        foreach (object value in values)
            Try($"AsAny {value.GetType().Name}", () => Marshal.GetDelegateForFunctionPointer<TakesAny>(Harmless)(value));

        Try("in abstract handle", () => Marshal.GetDelegateForFunctionPointer<TakesAbstractHandle>(Harmless)(new ConcreteHandle()));
        Try("[Out] string in a callback", () => Marshal.GetFunctionPointerForDelegate<Declarations.OutWideString>(_ => { }));
        Delegate callback = new Action(Main);
        Try("ref Delegate", () => Marshal.GetDelegateForFunctionPointer<TakesDelegate>(Harmless)(ref callback));
        try { Marshal.GetFunctionPointerForDelegate((Delegate)new Func<int>(() => 0)); }
        catch (ArgumentException e) { Console.WriteLine($"generic callback: bad argument '{e.ParamName}'"); }

        RuntimeTypeHandle typeHandle = typeof(Program).TypeHandle;
        RuntimeMethodHandle method = MethodBase.GetCurrentMethod().MethodHandle;
        RuntimeFieldHandle field = typeof(HoldsObject).GetField("Value").FieldHandle;
        Console.WriteLine("handles pass their values: " + (labs(typeHandle) == labs(typeHandle.Value) &&
                                                           labs(method) == labs(method.Value) && labs(field) == labs(field.Value)));
    }
}
