// TypeMapping: entries from this assembly and from one that it names, kept apart by group.
using System;
using System.Runtime.InteropServices;

[assembly: TypeMap<Group>("number", typeof(int))]
[assembly: TypeMap<Group>("program", typeof(Program), typeof(string))]
[assembly: TypeMap<Program>("elsewhere", typeof(byte))]
[assembly: TypeMapAssociation<Group>(typeof(Program), typeof(Version))]
[assembly: TypeMapAssemblyTarget<Group>("type_map.lib")]

class Program
{
    static void Main()
    {
        var external = TypeMapping.GetOrCreateExternalTypeMapping<Group>();
        Console.WriteLine($"{external["number"]} {external["program"]} {external["library"]}");
        Console.WriteLine($"another group's: {external.TryGetValue("elsewhere", out _)}");
        Console.WriteLine(TypeMapping.GetOrCreateProxyTypeMapping<Group>()[typeof(Program)]);
    }
}
