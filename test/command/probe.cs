// Prints what its process was given, for the tests of the command: each argument asks for one line.
using System;
using System.Globalization;
using System.IO;
using System.Reflection;
using System.Runtime.InteropServices;
using System.Threading;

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
            "variable" => Environment.GetEnvironmentVariable(parts[1]) ?? "unset",
            "folder" => Environment.CurrentDirectory,
            "create" => Create(parts[1]),
            "read" => Console.ReadLine(),
            "process" => Environment.ProcessId,
            "path" => Environment.ProcessPath,
            "name" => File.ReadAllText("/proc/self/comm").Trim(),
            "first" => Environment.GetCommandLineArgs()[0],
            "seeds" => $"{"text".GetHashCode()} {Random.Shared.NextInt64()} {HashCode.Combine(1)}",
            "heap" => GC.GetGCMemoryInfo().TotalAvailableMemoryBytes,
            "high-load" => GC.GetConfigurationVariables()["GCHighMemPercent"],
            "latency" => System.Runtime.GCSettings.LatencyMode,
            "buffers" => Array.ConvertAll(new int[int.Parse(parts[1])], _ => new byte[1 << 20]).Length,
            "stack" => OnNewThread(() => Descend(int.Parse(parts[1]))),
            "exit" => Environment.ExitCode = int.Parse(parts[1]),
            "throw" => throw new InvalidOperationException(),
            "satellite" => typeof(Program).Assembly.GetSatelliteAssembly(new CultureInfo(parts[1])).GetName().CultureName,
            _ => throw new ArgumentException(argument),
        });
    }
    catch (IOException e)
    {
        Console.WriteLine(e.GetType().Name);
    }
}

static UnixFileMode Create(string path)
{
    File.WriteAllText(path, "");
    return File.GetUnixFileMode(path);
}

static int OnNewThread(Func<int> work)
{
    int result = 0;
    var thread = new Thread(() => result = work());
    thread.Start();
    thread.Join();
    return result;
}

static int Descend(int mebibytes)
{
    Span<byte> room = stackalloc byte[1 << 20];
    room.Fill(1);
    return (mebibytes > 1 ? Descend(mebibytes - 1) : 0) + room[mebibytes];
}
