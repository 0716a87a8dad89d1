// What vstest, dotnet-ef and Swashbuckle's CLI do: HOST exec --runtimeconfig X app.dll.
using System;
using System.Diagnostics;
using System.IO;
class Program {
    static void Main(string[] args) {
        if (args.Length > 0) { Console.WriteLine("child " + AppContext.GetData("Who")); return; }
        string config = Path.Combine(Path.GetTempPath(), $"host_exec{Environment.ProcessId}.runtimeconfig.json");
        File.WriteAllText(config, """{"runtimeOptions":{"framework":{"name":"Microsoft.NETCore.App","version":"10.0.0"},"configProperties":{"Who":"other"}}}"""
            .Replace("10.0.0", $"{Environment.Version.Major}.0.0"));
        string runtime = Environment.GetEnvironmentVariable("TEST_RUNTIME") ?? Environment.ProcessPath;
        using var child = Process.Start(runtime, ["exec", "--runtimeconfig", config, typeof(Program).Assembly.Location, "x"]);
        child.WaitForExit();
        File.Delete(config);
        Console.WriteLine("exit " + child.ExitCode);
    }
}
