// DOTNET_ADDITIONAL_DEPS and DOTNET_SHARED_STORE are how hosting start-ups are injected into a built program.
using System;
using System.Diagnostics;
using System.IO;
class Program {
    static void Main(string[] args) {
        if (args.Length > 0) { Console.WriteLine("listed: " + ((string)AppContext.GetData("TRUSTED_PLATFORM_ASSEMBLIES")).Contains("Extra.dll")); return; }
        var folder = Directory.CreateTempSubdirectory();
        string deps = Path.Combine(folder.FullName, "extra.deps.json"), self = typeof(Program).Assembly.Location;
        File.WriteAllText(deps, """
            {"runtimeTarget":{"name":".NETCoreApp,Version=v10.0"},
             "targets":{".NETCoreApp,Version=v10.0":{"Extra/1.0.0":{"runtime":{"lib/Extra.dll":{}}}}},
             "libraries":{"Extra/1.0.0":{"type":"package","serviceable":true,"sha512":"","path":"extra/1.0.0"}}}
            """);
        string arch = System.Runtime.InteropServices.RuntimeInformation.ProcessArchitecture.ToString().ToLowerInvariant();
        File.Copy(self, Path.Combine(folder.CreateSubdirectory($"{arch}/net{Environment.Version.Major}.0/extra/1.0.0/lib").FullName, "Extra.dll"));
        var start = new ProcessStartInfo(Environment.GetEnvironmentVariable("TEST_RUNTIME") ?? Environment.ProcessPath, [self, "x"]);
        start.Environment["DOTNET_ADDITIONAL_DEPS"] = deps;
        start.Environment["DOTNET_SHARED_STORE"] = folder.FullName;
        Process.Start(start).WaitForExit();
        folder.Delete(true);
    }
}
