// Writes an apphost with the SDK's own code, as `dotnet build` and `dotnet publish` do, but without NuGet.
// Arguments: TEMPLATE OUT ASSEMBLY, and for a single-file program BUNDLE_OPTIONS FOLDER, where the files are.
using System;
using System.IO;
using System.Linq;
using System.Runtime.InteropServices;
using Microsoft.NET.HostModel.AppHost;
using Microsoft.NET.HostModel.Bundle;

string name = Path.GetFileName(args[1]);
bool isBundle = args.Length > 3;
HostWriter.CreateAppHost(args[0], isBundle ? Path.Combine(args[4], name) : args[1], args[2]);
if (isBundle)
{
    var bundler = new Bundler(name, Path.GetDirectoryName(args[1]), Enum.Parse<BundleOptions>(args[3]), OSPlatform.Linux,
                              RuntimeInformation.ProcessArchitecture, new Version(10, 0), false,
                              Path.GetFileNameWithoutExtension(args[2]));
    bundler.GenerateBundle(Directory.GetFiles(args[4], "*", SearchOption.AllDirectories).Order()
        .Select(path => new FileSpec(path, Path.GetRelativePath(args[4], path))).ToList());
}
