// Walks a seeded sample of CoreLib's types, and checks that handles, tokens and names all lead back to their member.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;

const BindingFlags Declared = (BindingFlags)62;
var checks = new SortedDictionary<string, int>(StringComparer.Ordinal);
Module module = typeof(object).Module;
Type[] types = module.GetTypes();
new Random(1).Shuffle(types);

foreach (Type type in types.Take(150))
{
    Check("type by token", type, module.ResolveType(type.MetadataToken) == type);
    Check("type by name", type, Type.GetType(type.AssemblyQualifiedName) == type);
    Check("base and interfaces are assignable", type, type.GetInterfaces().Append(type.BaseType ?? type).All(t => t.IsAssignableFrom(type)));
    foreach (Type variable in type.GetGenericArguments())
        Check("variable by position", variable, variable.DeclaringType.GetGenericArguments()[variable.GenericParameterPosition] == variable);
    foreach (FieldInfo field in type.GetFields(Declared))
    {
        Check("field by token", field, module.ResolveField(field.MetadataToken).Name == field.Name && field.FieldType != null);
        if (!field.IsLiteral)
            Check("field by handle", field, FieldInfo.GetFieldFromHandle(field.FieldHandle, type.TypeHandle) == field);
    }
    foreach (MethodInfo method in type.GetMethods(Declared))
    {
        Check("method by handle", method, MethodBase.GetMethodFromHandle(method.MethodHandle, type.TypeHandle) == method);
        Check("method by token", method, module.ResolveMethod(method.MetadataToken).HasSameMetadataDefinitionAs(method));
        MethodInfo root = method.GetBaseDefinition();
        Check("base definition", method, root.Name == method.Name && root.GetParameters().Length == method.GetParameters().Length);
    }
    foreach (Type contract in type.IsInterface ? [] : type.GetInterfaces())
    {
        InterfaceMapping map = type.GetInterfaceMap(contract);
        foreach (var (from, to) in map.InterfaceMethods.Zip(map.TargetMethods))
            Check("interface map", from, to.Name.EndsWith(from.Name, StringComparison.Ordinal) && to.IsStatic == from.IsStatic);
    }
    if (type.IsEnum && !type.ContainsGenericParameters)
        Check("enum names", type, Enum.GetNames(type).Order().SequenceEqual(type.GetFields(Declared).Where(f => f.IsStatic).Select(f => f.Name).Order()));
}
foreach (var (name, faults) in checks)
    Console.WriteLine($"{name}: {faults} faults");

void Check(string name, MemberInfo member, bool holds)
{
    checks[name] = checks.GetValueOrDefault(name) + (holds ? 0 : 1);
    if (!holds)
        Console.WriteLine($"{name} fails for {member} of {member.DeclaringType}");
}
