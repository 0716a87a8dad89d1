// Reaches the places where the VM calls into CoreLib by a name that the program itself does not use, and that the
// trimmer might therefore remove. It must name none of those methods.
using System;
using System.Collections;
using System.Diagnostics.Tracing;
using System.Runtime.InteropServices;

[assembly: TypeMap<Group>("number", typeof(int))]
[assembly: TypeMapAssemblyTarget<Group>("features")]
[assembly: TypeMapAssociation<Group>(typeof(Pair), typeof(Version))]

var pair = new Pair();
Console.WriteLine(__reftype(__makeref(pair)).Name);
Console.WriteLine(__reftype(default(TypedReference)) == null);
typeof(Pair).GetField(nameof(Pair.Wide)).SetValueDirect(__makeref(pair), 7);
Console.WriteLine(pair.Wide);
Console.WriteLine(Echo("basic\0string"));
Console.WriteLine(TypeMapping.GetOrCreateExternalTypeMapping<Group>()["number"]);
Console.WriteLine(TypeMapping.GetOrCreateProxyTypeMapping<Group>().TryGetValue(typeof(string[]), out _));
using (new Listener())
    Console.WriteLine(Listener.SawRuntime);
nint unknown = new Wrappers().GetOrCreateComInterfaceForObject(new object(), CreateComInterfaceFlags.None);
Console.WriteLine(Marshal.QueryInterface(unknown, new Guid("00000000-0000-0000-C000-000000000046"), out _));

static string Echo(string text)
{
    Copy(out string copy, ref text, 0);
    return $"{copy == null} {text.Length}";
}

// Copies nothing: the stub alone converts `from` there and back.
[DllImport("libc", EntryPoint = "memcpy")]
static extern void Copy([MarshalAs(UnmanagedType.BStr)] out string to, [MarshalAs(UnmanagedType.BStr)] ref string from, nint size);

class Group;

struct Pair
{
    public long Wide;
}

class Listener : EventListener
{
    public static bool SawRuntime;

    protected override void OnEventSourceCreated(EventSource source) => SawRuntime |= source.Name == "System.Runtime";
}

unsafe class Wrappers : ComWrappers
{
    protected override ComInterfaceEntry* ComputeVtables(object obj, CreateComInterfaceFlags flags, out int count)
    {
        count = 0;
        return null;
    }

    protected override object CreateObject(nint external, CreateObjectFlags flags) => null;

    protected override void ReleaseObjects(IEnumerable objects)
    {
    }
}
