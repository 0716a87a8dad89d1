// Type.GUID without an attribute, for each kind of type and each kind of signature in an interface.
using System;
using System.Collections.Generic;
using System.Reflection;
using System.Runtime.InteropServices;

[assembly: AssemblyVersion("3.4.5.6")]

foreach (Type type in new[]
{
    typeof(Shop.Café), typeof(Shop.Café.Inner), typeof(Shop.Size), typeof(Shop.Box<>), typeof(Shop.Box<int>), typeof(Shop.Box<KeyValuePair<int, byte>>),
    typeof(Shop.IEmpty), typeof(Shop.INumbers), typeof(Shop.IRich), typeof(Shop.IPointers), typeof(Shop.IOf<>), typeof(Shop.IOf<int>), typeof(int[]), typeof(int*),
})
    Console.WriteLine($"{type}: {type.GUID}");

namespace Shop
{
    class Café { public struct Inner { } }
    enum Size { Small }
    class Box<T> { }
    interface IEmpty { }
    interface INumbers { bool All(char a, sbyte b, byte c, short d, ushort e, int f, uint g, long h, ulong i, float j, double k, nint l, nuint m); }
    interface IOf<T> { T Get(List<T> from); }
    unsafe interface IPointers { int* Call(void* a, delegate*<int, void> b, delegate* unmanaged[Cdecl]<byte> c, int d); }

    interface IRich
    {
        const string Name = "rich";
        static Size Shared;
        object Item { get; init; }
        [return: MarshalAs(UnmanagedType.I1)] bool Find(in Guid key, out string[] found, ref int[,,] grid, Café.Inner inner = default);
        Dictionary<int, string> Map(TypedReference reference);
        void Generic<T>(T value);
        [ComVisible(false)] void Hidden();
        internal void Internal();
        static void Static() { }
    }
}
