// Who frees what, and who sees whose writes, when values cross to native code and back.
using System;
using System.Runtime.InteropServices;

[StructLayout(LayoutKind.Sequential)] class Named { public string Name; }
[StructLayout(LayoutKind.Sequential)] class Empty;
record struct Point(int X, int Y);

class Resource() : SafeHandle(0, true)
{
    public override bool IsInvalid => handle == 0;
    protected override bool ReleaseHandle() => true;
}

static class Program
{
    const string Library = "marshal_ownership";

    delegate void ChangeArray([In, Out, MarshalAs(UnmanagedType.LPArray, SizeConst = 1)] string[] texts);
    delegate void ChangeObject([In, Out] Named named);

    [DllImport(Library)] static extern nint bytes_in_use();
    [DllImport(Library)] static extern int lend_text(ChangeArray replace);
    [DllImport(Library)] static extern int lend_text(ChangeObject replace);
    [DllImport(Library, PreserveSig = false)] static extern void open_and_fail(out Resource handle);
    [DllImport(Library)] static extern void open_with_bad_date(out DateTime date, out Resource handle);
    [DllImport(Library)] static extern void replace_block([MarshalAs(UnmanagedType.LPStruct)] ref Guid guid);
    [DllImport(Library)] static extern void fill_in_place([MarshalAs(UnmanagedType.LPStruct)] ref Guid guid);
    [DllImport(Library, EntryPoint = "exchange_first")] static extern int ExchangeIn(Point[] items);
    [DllImport(Library, EntryPoint = "exchange_first")] static extern int ExchangeOut([Out] Point[] items);
    [DllImport(Library, EntryPoint = "exchange_first")] static extern int ExchangeBoth([In, Out] Point[] items);
    [DllImport(Library, EntryPoint = "exchange_first")] static extern int ExchangeIn(int[] items);
    [DllImport("libc")] static extern nint memset(Empty target, int value, nint size);

    // A leak would be 10 MB.
    static void Repeat(string what, Func<int> call)
    {
        char first = (char)call();
        // A leak shows in every round, unlike what a runtime allocates once.
        bool leaks = true;
        for (int round = 0; round < 4 && leaks; round++)
        {
            nint before = bytes_in_use();
            for (int i = 0; i < 1000; i++)
                call();
            leaks = bytes_in_use() - before > 5_000_000;
        }
        Console.WriteLine($"{what}: {first}, leaks {leaks}");
    }

    static void Exchange<T>(string what, Func<T[], int> call, T item)
    {
        T[] items = [item];
        Console.WriteLine($"{what}: native code saw {call(items)}, and left {items[0]}");
    }

    static void Main()
    {
        Repeat("array in a callback", () => lend_text((string[] texts) => texts[0] = "array"));
        Repeat("object in a callback", () => lend_text((Named named) => named.Name = "object"));

        Resource handle = null;
        try { open_and_fail(out handle); }
        catch (COMException) { Console.WriteLine($"after a failure: handle {handle.DangerousGetHandle()}"); }
        try { open_with_bad_date(out _, out handle); }
        catch (ArgumentException) { Console.WriteLine($"after a bad date: handle {handle.DangerousGetHandle()}"); }

        Guid guid = default;
        replace_block(ref guid);
        Console.WriteLine(guid);
        fill_in_place(ref guid);
        Console.WriteLine(guid);

        Exchange("[In] structs", ExchangeIn, new Point(1, 2));
        Exchange("[Out] structs", ExchangeOut, new Point(1, 2));
        Exchange("[In, Out] structs", ExchangeBoth, new Point(1, 2));
        Exchange("[In] numbers", ExchangeIn, 1);

        Empty[] neighbours = [new(), new(), new()];
        foreach (Empty empty in neighbours)
            memset(empty, 0xFF, Marshal.SizeOf<Empty>());
        GC.Collect();
        Console.WriteLine($"an empty class has its own byte: {neighbours[1].GetType()}");
    }
}
