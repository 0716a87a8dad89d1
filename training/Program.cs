// Does what small programs commonly do, so that the class library's native image holds the methods for it.
// The order matters a little: methods lie in the image in the order of their first call.
using System;
using System.Collections.Generic;

static class Program
{
    static void Main(string[] args)
    {
        Console.WriteLine("clivm is training its native image");
        var parts = new List<Action>
        {
            Basics.Terminal, Basics.Text, Basics.Numbers, Basics.Failures, Collections.Common, Storage.Files, Basics.Time,
            Concurrency.Tasks, Concurrency.Threads, Data.Json, Data.Reflection, Data.Patterns, Data.Emission,
            Storage.Streams, Storage.Paths, Frameworks.Models, Frameworks.Containers, Frameworks.Trees, Frameworks.Proxies,
            Frameworks.Services,
#if WEB
            Web.Serve,
#endif
        };
        foreach (Action part in parts)
            part();
    }

    // Formats the values, as most results are in the end.
    public static void Use(params object[] values) => Console.Write(string.Join(", ", values));
}
