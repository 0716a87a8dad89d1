// Reflection reads and writes fields at any alignment, although it does so with volatile accesses.
using System;
using System.Reflection;
using System.Runtime.InteropServices;

object box = new Packed();
for (int round = 1; round <= 3; round++)
{
    foreach (FieldInfo field in typeof(Packed).GetFields())
    {
        field.SetValue(box, Convert.ChangeType(round == 3 ? 0 : -100 * round / 2, field.FieldType));
        Console.Write($"{field.GetValue(box)} ");
    }
    Console.WriteLine();
}

[StructLayout(LayoutKind.Sequential, Pack = 1)]
struct Packed
{
    public sbyte Byte;
    public short Short;
    public int Int;
    public long Long;
    public float Float;
    public double Double;
}
