// What embedding_host.c calls, and what the tests of --with run.
using System;
using System.Diagnostics;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

public static unsafe class Embedded
{
    static string Runtime => AppContext.GetData("Clivm.Version") is null ? "CoreCLR" : "clivm";
    static string nothing;

    // With arguments it also runs them as a command.
    static int Main(string[] args)
    {
        AppDomain.CurrentDomain.ProcessExit += (_, _) => Console.WriteLine("exit handler");
        Console.WriteLine($"{Runtime} {GC.GetGCMemoryInfo().TotalAvailableMemoryBytes == 200 << 20}");
        if (args.Length > 0)
            Process.Start(args[0], args[1..]).WaitForExit();
        return 7;
    }

    [UnmanagedCallersOnly]
    static void Describe() => Console.WriteLine($"{Runtime}, entry assembly: {Assembly.GetEntryAssembly() != null}");

    // The signature of a method that is asked for with no delegate type.
    public static int Default(IntPtr text, int length) => Marshal.PtrToStringUTF8(text, length).ToUpper()[0];

    [UnmanagedCallersOnly]
    static int CatchNull()
    {
        try { return nothing.Length; }
        catch (NullReferenceException) { return -1; }
    }

    [UnmanagedCallersOnly]
    static int Collect(int count)
    {
        var kept = new int[count];
        Array.Fill(kept, 1);
        GC.Collect();
        return Array.FindAll(kept, item => item == 1).Length;
    }

    [UnmanagedCallersOnly]
    static int Depth() => Descend();

    static int Descend() => RuntimeHelpers.TryEnsureSufficientExecutionStack() ? Descend() + 1 : 0;

    [UnmanagedCallersOnly]
    static void CallBack(delegate* unmanaged<void> function) => function();

    [UnmanagedCallersOnly]
    static void StartForegroundThread() => new Thread(() => Thread.Sleep(Timeout.Infinite)).Start();
}
