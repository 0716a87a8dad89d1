// A plug-in unloads after it has used each kind of marshalling, and its successors, which get its memory, work as it did.
using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;

public static unsafe class Plugin
{
    class Doubling : ICustomMarshaler
    {
        public static ICustomMarshaler GetInstance(string cookie) => new Doubling();
        public IntPtr MarshalManagedToNative(object value) => Marshal.StringToHGlobalAnsi($"{value}{value}");
        public object MarshalNativeToManaged(IntPtr native) => throw new NotSupportedException();
        public void CleanUpNativeData(IntPtr native) => Marshal.FreeHGlobal(native);
        public void CleanUpManagedData(object value) { }
        public int GetNativeDataSize() => -1;
    }

    struct Named { public string Name; public bool Flag; }
    delegate int Measure(string text);

    [DllImport("libc")]
    static extern nint strlen([MarshalAs(UnmanagedType.CustomMarshaler, MarshalTypeRef = typeof(Doubling))] string text);

    [UnmanagedCallersOnly]
    static int Next(int value) => value + 1;

    public static string Run()
    {
        Measure measure = text => text.Length;
        var callback = (delegate* unmanaged<string, int>)Marshal.GetFunctionPointerForDelegate(measure);
        int length = callback("four");
        GC.KeepAlive(measure);
        IntPtr function = NativeLibrary.GetExport(NativeLibrary.GetMainProgramHandle(), "atoi");
        byte* memory = stackalloc byte[Marshal.SizeOf<Named>()];
        Marshal.StructureToPtr(new Named { Name = "name", Flag = true }, (IntPtr)memory, false);
        Named copy = Marshal.PtrToStructure<Named>((IntPtr)memory);
        Marshal.DestroyStructure<Named>((IntPtr)memory);
        delegate* unmanaged<int, int> next = &Next;
        return $"{strlen("abc")} {length} {Marshal.GetDelegateForFunctionPointer<Measure>(function)("12")} {copy.Name} {next(1)}";
    }
}

static class Program
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static WeakReference Load()
    {
        var context = new AssemblyLoadContext("plugin", isCollectible: true);
        Type plugin = context.LoadFromAssemblyPath(typeof(Plugin).Assembly.Location).GetType(nameof(Plugin));
        Console.Write(plugin.GetMethod(nameof(Plugin.Run)).Invoke(null, null));
        context.Unload();
        return new WeakReference(context, trackResurrection: true);
    }

    static void Main()
    {
        for (int round = 0; round < 4; round++)
        {
            WeakReference context = Load();
            for (int i = 0; i < 20 && context.IsAlive; i++)
            {
                GC.Collect();
                GC.WaitForPendingFinalizers();
            }
            Console.WriteLine($", unloaded: {!context.IsAlive}");
        }
    }
}
