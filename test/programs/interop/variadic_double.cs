// A double reaches a variadic C function: declared as itself, or on ARMv7, which has it in integer registers, as a long.
using System;
using System.Runtime.InteropServices;
using System.Text;

static class Program
{
    [DllImport("libc")] static extern int snprintf(StringBuilder text, nint size, string format, double value, int count);
    [DllImport("libc")] static extern int snprintf(StringBuilder text, nint size, string format, long bits, int count);

    static void Main()
    {
        var text = new StringBuilder(32);
        if (RuntimeInformation.ProcessArchitecture == Architecture.Arm)
            snprintf(text, text.Capacity, "%.2f %d", BitConverter.DoubleToInt64Bits(2.5), 7);
        else
            snprintf(text, text.Capacity, "%.2f %d", 2.5, 7);
        Console.WriteLine(text);
    }
}
