using System;
using System.Runtime.InteropServices;

public static class Plugin
{
    [UnmanagedCallersOnly]
    public static int Add(int a, int b)
    {
        Console.WriteLine(AppContext.GetData("Clivm.Version") is null ? "Adding on CoreCLR" : "Adding on clivm");
        return a + b;
    }
}
