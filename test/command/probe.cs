// Prints what the host gave it, for test_host.py: each argument asks for one line.
using System;
using System.Reflection;
using System.Runtime.InteropServices;

foreach (string argument in args)
{
    string[] parts = argument.Split(':', 2);
    try
    {
        Console.WriteLine(parts[0] switch
        {
            "property" => AppContext.GetData(parts[1]) ?? "unset",
            "assembly" => Assembly.Load(parts[1]).Location,
            "native" => NativeLibrary.TryLoad(parts[1], typeof(Program).Assembly, null, out _),
            _ => throw new ArgumentException(argument),
        });
    }
    catch (System.IO.IOException e)
    {
        Console.WriteLine(e.GetType().Name);
    }
}
