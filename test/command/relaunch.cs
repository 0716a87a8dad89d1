// Starts itself again by the idiom that its first argument names. The child prints its runtime and its arguments.
using System;
using System.Diagnostics;
using System.IO;

if (Environment.GetEnvironmentVariable("IS_CHILD") != null)
{
    string runtime = AppContext.GetData("Clivm.Version") != null ? "clivm" : "other";
    Console.WriteLine($"{runtime} {AppContext.GetData("Who") ?? "own"} [{string.Join(',', args)}]");
    return 7;
}

string host = Environment.ProcessPath, assembly = typeof(Program).Assembly.Location;
if (args[0] == "module")
    host = Process.GetCurrentProcess().MainModule.FileName;
string[] before = args[0] switch
{
    "with" => [assembly],
    "first" => [Environment.GetCommandLineArgs()[0]],
    "exec" => ["exec", assembly],
    "options" => ["--roll-forward", "Major", assembly],
    "named" or "module" => Path.GetFileNameWithoutExtension(host) == "dotnet" ? [assembly] : [],
    "without" => [],
    _ => throw new ArgumentException(args[0]),
};
var start = new ProcessStartInfo(host, [.. before, .. args[1..]]) { WorkingDirectory = "/" };
start.Environment["IS_CHILD"] = "1";
using Process child = Process.Start(start);
child.WaitForExit();
return child.ExitCode - 7;
