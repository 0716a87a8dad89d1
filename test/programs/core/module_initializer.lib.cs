using System;
using System.Runtime.CompilerServices;

public static class Settings
{
    public static int Level;

    [ModuleInitializer]
    internal static void Start()
    {
        Console.WriteLine("the library's initializer");
        Level = 7;
    }
}
