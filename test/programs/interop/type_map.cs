// TypeMapping: entries from this assembly and from one that it names, kept apart by group.
using System;
using System.Runtime.InteropServices;

[assembly: TypeMap<Group>("number", typeof(int))]
[assembly: TypeMap<Group>("program", typeof(Program), typeof(string))]
[assembly: TypeMap<Program>("elsewhere", typeof(byte))]
[assembly: TypeMapAssociation<Group>(typeof(Program), typeof(Version))]
[assembly: TypeMapAssociation<Group>(typeof(Environment.SpecialFolder), typeof(int))]
[assembly: TypeMapAssociation<Group>(typeof(Tuple<int[], string[,]>), typeof(long))]
[assembly: TypeMapAssemblyTarget<Group>("type_map.lib")]

class Program
{
    static void Main()
    {
        var external = TypeMapping.GetOrCreateExternalTypeMapping<Group>();
        Console.WriteLine($"{external["number"]} {external["program"]} {external["library"]}");
        Console.WriteLine($"another group's: {external.TryGetValue("elsewhere", out _)}");
        var proxies = TypeMapping.GetOrCreateProxyTypeMapping<Group>();
        Console.WriteLine($"{proxies[typeof(Program)]} {proxies[typeof(Environment.SpecialFolder)]} {proxies[typeof(Tuple<int[], string[,]>)]}");
    }
}
