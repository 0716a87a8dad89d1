// What a failed load says, the order in which handlers are asked, satellites, and finding types by name.
using System;
using System.Globalization;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.Loader;

Assembly self = typeof(Program).Assembly;
Try("absent", () => Assembly.Load("Absent, Version=1.2.3.4, Culture=de, PublicKeyToken=0011223344556677"));
Try("newer than the library's", () => Assembly.Load("System.Linq, Version=99.0.0.0"));
Try("not a file name", () => Assembly.Load(new AssemblyName { Name = "../System.Linq" }));
Try("another case", () => Assembly.Load("system.web.httputility").GetName().Name);
Try("zeros", () => Assembly.Load(new byte[512]));
Try("the same build again", () => AssemblyLoadContext.Default.LoadFromStream(File.OpenRead(self.Location)) == self);

var context = new Tracing();
Try("first build", () => context.LoadFromStream(Build("Twin", "")));
Try("second build", () => context.LoadFromStream(Build("Twin", "")), withMessage: false);
Try("odd name", () => context.LoadFromStream(Build("a,b='c", "")).FullName);

context.Resolving += (_, name) => Say("context's Resolving", name);
AssemblyLoadContext.Default.Resolving += (_, name) => Say("default Resolving", name);
AppDomain.CurrentDomain.AssemblyResolve += (_, e) => Say("AssemblyResolve", new AssemblyName(e.Name));
Try("order", () => context.LoadFromAssemblyName(new AssemblyName("Wanted")));

string folder = Directory.CreateTempSubdirectory().FullName;
Directory.CreateDirectory(Path.Combine(folder, "de"));
File.WriteAllBytes(Path.Combine(folder, "Plug.dll"), Build("Plug", "").ToArray());
File.WriteAllBytes(Path.Combine(folder, "Helper.dll"), Build("Helper", "").ToArray());
File.WriteAllBytes(Path.Combine(folder, "de", "Plug.resources.dll"), Build("Plug.resources", "de").ToArray());
Assembly plug = context.LoadFromAssemblyPath(Path.Combine(folder, "Plug.dll"));
Try("location", () => Path.GetRelativePath(folder, plug.Location));
Try("satellite", () => plug.GetSatelliteAssembly(new CultureInfo("de")));
var resolver = new AssemblyDependencyResolver(plug.Location);
Try("resolver", () => Path.GetFileName(resolver.ResolveAssemblyToPath(new AssemblyName("helper"))));
Try("resolver of nothing", () => new AssemblyDependencyResolver(Path.Combine(folder, "Absent.dll")), withMessage: false);
Directory.Delete(folder, recursive: true);

Assembly facade = Assembly.Load("System.Runtime");
Try("ignoring case", () => facade.GetType("system.environment+SPECIALFOLDER", true, ignoreCase: true));
Try("ignoring case beyond ASCII", () => self.GetType("\u00c9T\u00c9", true, ignoreCase: true) == typeof(été));
Try("forwarded types", () => facade.GetForwardedTypes().Contains(typeof(Environment.SpecialFolder)));
Try("the global type", () => self.GetType("<Module>") == null);
AppDomain.CurrentDomain.ResourceResolve += (_, _) => typeof(object).Assembly;
Try("borrowed resource", () => self.GetManifestResourceStream("System.Private.CoreLib.Strings.resources").ReadByte());

static MemoryStream Build(string name, string culture)
{
    var builder = new PersistedAssemblyBuilder(new AssemblyName { Name = name, CultureName = culture }, typeof(object).Assembly);
    builder.DefineDynamicModule(name);
    var stream = new MemoryStream();
    builder.Save(stream);
    stream.Position = 0;
    return stream;
}

static Assembly Say(string who, AssemblyName name)
{
    Console.WriteLine($"  {who}: {name.Name}");
    return null;
}

static void Try(string label, Func<object> work, bool withMessage = true)
{
    try { Console.WriteLine($"{label}: {work()}"); }
    catch (Exception e) { Console.WriteLine($"{label}: {e.GetType().Name} {(withMessage ? e.Message.Trim() : "")}".Trim()); }
}

class Tracing : AssemblyLoadContext
{
    protected override Assembly Load(AssemblyName name)
    {
        Console.WriteLine($"  Load: {name.Name}");
        return null;
    }
}

class été;
