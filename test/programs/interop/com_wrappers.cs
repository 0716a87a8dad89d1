// ComWrappers: a managed object behind IUnknown, its lifetime by reference count, and a wrapper of a native object.
using System;
using System.Collections;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

static unsafe class Program
{
    static readonly Guid CounterId = new("11111111-2222-3333-4444-555555555555"), AliasId = new("11111111-2222-3333-4444-666666666666");
    static readonly Wrappers Instance = new();

    static void Main()
    {
        nint unknown = Expose(out WeakReference weak);
        Collect();
        Console.WriteLine($"held by its count: {weak.IsAlive}");
        Use(unknown);
        Console.WriteLine($"last release: {Marshal.Release(unknown)}");
        Collect();
        Console.WriteLine($"held after that: {weak.IsAlive}");
    }

    static void Collect()
    {
        GC.Collect();
        GC.WaitForPendingFinalizers();
        GC.Collect();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static nint Expose(out WeakReference weak)
    {
        var counter = new Counter();
        weak = new WeakReference(counter);
        Marshal.Release(Instance.GetOrCreateComInterfaceForObject(counter, CreateComInterfaceFlags.None));
        Collect();
        return Instance.GetOrCreateComInterfaceForObject(counter, CreateComInterfaceFlags.None);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Use(nint unknown)
    {
        Console.WriteLine($"known interface: {Marshal.QueryInterface(unknown, CounterId, out nint counter):X}");
        var next = (delegate* unmanaged<nint, int>)(*(nint**)counter)[3];
        Console.WriteLine($"calls: {next(counter)} {next(counter)}");
        Console.WriteLine($"unknown interface: {Marshal.QueryInterface(unknown, Guid.Empty, out nint none):X} {none}");
        Console.WriteLine($"custom interface: {Marshal.QueryInterface(unknown, AliasId, out nint alias):X} {alias}");
        Console.WriteLine($"counts: {Marshal.AddRef(unknown)} {Marshal.Release(unknown)} {Marshal.Release(counter)}");
        Console.WriteLine($"back to the object: {ComWrappers.TryGetObject(unknown, out object back)} {back}");
        object proxy = Instance.GetOrCreateObjectForComInstance(unknown, CreateObjectFlags.None);
        Console.WriteLine($"proxy: {proxy} {proxy == Instance.GetOrCreateObjectForComInstance(unknown, CreateObjectFlags.None)}");
    }

    class Counter : ICustomQueryInterface
    {
        public int Value;

        public CustomQueryInterfaceResult GetInterface(ref Guid id, out nint pointer)
        {
            pointer = id == AliasId ? 1234 : 0;
            return id == AliasId ? CustomQueryInterfaceResult.Handled : CustomQueryInterfaceResult.NotHandled;
        }
    }

    class Proxy;

    class Wrappers : ComWrappers
    {
        [UnmanagedCallersOnly]
        static int Next(ComInterfaceDispatch* self) => ++ComInterfaceDispatch.GetInstance<Counter>(self).Value;

        protected override ComInterfaceEntry* ComputeVtables(object instance, CreateComInterfaceFlags flags, out int count)
        {
            var table = (nint*)NativeMemory.Alloc(4, (nuint)sizeof(nint));
            GetIUnknownImpl(out table[0], out table[1], out table[2]);
            table[3] = (nint)(delegate* unmanaged<ComInterfaceDispatch*, int>)&Next;
            var entry = (ComInterfaceEntry*)NativeMemory.Alloc((nuint)sizeof(ComInterfaceEntry));
            *entry = new ComInterfaceEntry { IID = CounterId, Vtable = (nint)table };
            count = 1;
            return entry;
        }

        protected override object CreateObject(nint instance, CreateObjectFlags flags) => new Proxy();

        protected override void ReleaseObjects(IEnumerable objects) => throw new NotSupportedException();
    }
}
