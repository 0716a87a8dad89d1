using System.Runtime.InteropServices;

[assembly: TypeMap<Group>("library", typeof(Group))]
[assembly: TypeMapAssemblyTarget<Group>("type_map.lib")]

public class Group;
