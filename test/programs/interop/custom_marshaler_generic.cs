// A generic custom marshaler is instantiated as the parameter's type is; one that cannot be, or has no name, does not load.
using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;

class Sizer<T> : ICustomMarshaler
{
    public static ICustomMarshaler GetInstance(string cookie) => new Sizer<T>();
    public nint MarshalManagedToNative(object list) => ((List<T>)list).Count * Marshal.SizeOf<T>();
    public object MarshalNativeToManaged(nint value) => throw new NotSupportedException();
    public void CleanUpManagedData(object list) { }
    public void CleanUpNativeData(nint value) { }
    public int GetNativeDataSize() => -1;
}

static class Program
{
    const UnmanagedType Custom = UnmanagedType.CustomMarshaler;

    [DllImport("libc")] static extern nint labs([MarshalAs(Custom, MarshalTypeRef = typeof(Sizer<>))] List<int> list);
    [DllImport("libc")] static extern nint labs([MarshalAs(Custom, MarshalTypeRef = typeof(Sizer<>))] List<long> list);
    [DllImport("libc")] static extern nint labs([MarshalAs(Custom, MarshalTypeRef = typeof(Sizer<>))] string notGeneric);
    [DllImport("libc")] static extern nint labs([MarshalAs(Custom, MarshalType = "")] object unnamed);

    static void Try(Func<nint> call)
    {
        try { Console.WriteLine(call()); }
        catch (TypeLoadException) { Console.WriteLine("does not load"); }
    }

    static void Main()
    {
        Try(() => labs(new List<int> { 1, 2, 3 }));
        Try(() => labs(new List<long> { 1, 2, 3 }));
        Try(() => labs("text"));
        Try(() => labs(new object()));
    }
}
