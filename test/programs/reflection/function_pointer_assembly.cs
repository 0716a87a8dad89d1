// A function pointer type belongs to the assembly of its result.
using System;

unsafe
{
    foreach (Type type in new[] { typeof(delegate*<Own>), typeof(delegate*<Own, int>), typeof(delegate*<Own, Uri>), typeof(delegate*<delegate*<Own*>>[]) })
        Console.WriteLine($"{type}: {type.Assembly.GetName().Name}");
}

struct Own { }
