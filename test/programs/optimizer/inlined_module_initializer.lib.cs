using System;
using System.Runtime.CompilerServices;

public static class Plugin
{
    public static string Name() => AppContext.GetData("plugin") as string;

    [ModuleInitializer]
    internal static void Start() => AppContext.SetData("plugin", "registered");
}
