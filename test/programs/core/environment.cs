// Environment variables and AppContext's data can be read, replaced and removed.
// env: GREETING=grüße
// env: DOTNET_PROCESSOR_COUNT=13
using System;
using System.IO;

Console.WriteLine($"given: {Environment.GetEnvironmentVariable("GREETING") == "grüße"}");
Show("GREET");
Show("GREETING=gr");
Show("");
foreach (string value in new[] { "one", "", "a=b", null, null })
{
    Environment.SetEnvironmentVariable("CHANGED", value);
    Show("CHANGED");
    Console.WriteLine($"  listed: {Environment.GetEnvironmentVariables()["CHANGED"] ?? "(none)"}");
}
foreach (int length in new[] { 127, 128, 129, 5000 })
{
    string value = new('€', length);
    Environment.SetEnvironmentVariable("LONG", value);
    Console.WriteLine($"{length} characters: {Environment.GetEnvironmentVariable("LONG") == value}");
}
foreach (int length in new[] { 84, 85, 86, 127, 128, 129 })
{
    // Names either side of the longest that is converted on the stack, and values that just fit the first buffer.
    string name = new('€', length), value = new('v', length);
    Environment.SetEnvironmentVariable(name, value);
    Console.WriteLine($"name of {length}: {Environment.GetEnvironmentVariable(name) == value} {Environment.GetEnvironmentVariable(name[1..] + "x") is null}");
}
Console.WriteLine($"processors: {Environment.ProcessorCount}");
Console.WriteLine($"program's path is whole: {Path.IsPathRooted(Environment.GetCommandLineArgs()[0])}");

Console.WriteLine($"from the host: {AppContext.GetData("APP_CONTEXT_BASE_DIRECTORY") is string}");
AppContext.SetData("APP_CONTEXT_BASE_DIRECTORY", null);
Console.WriteLine($"cleared: {AppContext.GetData("APP_CONTEXT_BASE_DIRECTORY") is null}");
AppContext.SetData("numbers", new[] { 4, 2 });
GC.Collect();
Console.WriteLine($"kept: {string.Concat((int[])AppContext.GetData("numbers"))}");
Console.WriteLine($"other case: {AppContext.GetData("Numbers") is null}");
AppContext.SetData("\ud800", 1);
Console.WriteLine($"every code unit counts: {AppContext.GetData("\ud801") ?? AppContext.GetData("numbers\0") ?? AppContext.GetData("RUNTIME_IDENTIFIER\0") ?? "yes"}");
AppContext.SetData("switch", " TRUE ");
Console.WriteLine($"data as a switch: {AppContext.TryGetSwitch("switch", out bool on)} {on}");
AppContext.SetSwitch("switch", false);
Console.WriteLine($"a switch wins: {AppContext.TryGetSwitch("switch", out on)} {on}");
try { AppContext.GetData(null); }
catch (ArgumentNullException e) { Console.WriteLine($"null name: {e.ParamName}"); }

static void Show(string name) => Console.WriteLine($"[{name}]: {Environment.GetEnvironmentVariable(name) ?? "(none)"}");
