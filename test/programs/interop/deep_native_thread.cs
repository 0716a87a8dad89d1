// A native library's thread calls managed code that needs more than musl's 128 KiB of stack.
using System;
using System.Runtime.InteropServices;

static unsafe class Program
{
    [DllImport("deep_native_thread")] static extern void call_on_new_thread(delegate* unmanaged<nint, nint> function);

    static int Descend(int depth)
    {
        Span<byte> room = stackalloc byte[1024];
        room.Fill(1);
        return (depth > 1 ? Descend(depth - 1) : 0) + room[depth % 1024];
    }

    [UnmanagedCallersOnly]
    static nint Run(nint unused)
    {
        Console.WriteLine(Descend(1000));
        return 0;
    }

    static void Main() => call_on_new_thread(&Run);
}
