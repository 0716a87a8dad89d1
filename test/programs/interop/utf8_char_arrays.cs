// A narrow char[] is UTF-8 in a field and in a callback too, and a character is never cut in two.
using System;
using System.Runtime.InteropServices;
using System.Text;

struct Label
{
    [MarshalAs(UnmanagedType.ByValArray, SizeConst = 4)] public char[] Text;
    public int After;
}

static unsafe class Program
{
    delegate void UseChars([In, Out, MarshalAs(UnmanagedType.LPArray, SizeParamIndex = 1)] char[] text, int size);
    delegate void UseBuilder(StringBuilder text, int size);

    [DllImport("utf8_char_arrays")] static extern void lend(UseChars use, byte[] buffer, int size);
    [DllImport("utf8_char_arrays")] static extern void lend(UseBuilder use, byte[] buffer, int size);

    static string Show(char[] text) => new string(text).Replace('\0', '.');

    static string ReadLabel(ReadOnlySpan<byte> bytes)
    {
        fixed (byte* native = bytes)
            return Show(Marshal.PtrToStructure<Label>((nint)native).Text);
    }

    static void Main()
    {
        Console.WriteLine(ReadLabel("éabcdef"u8));
        Console.WriteLine(ReadLabel("ab日def"u8));
        Console.WriteLine(ReadLabel("😀defg"u8));

        long native;
        Marshal.StructureToPtr(new Label { Text = "ab\0d".ToCharArray(), After = -1 }, (nint)(&native), false);
        Console.WriteLine(native.ToString("X"));
        try { Marshal.StructureToPtr(new Label { Text = "日本語版".ToCharArray() }, (nint)(&native), false); }
        catch (Exception e) { Console.WriteLine($"too long for the field: {e.GetType().Name}"); }

        var buffer = new byte[32];
        "été"u8.CopyTo(buffer);
        if (Environment.Version.Major == 10) // .NET 11 aborts where the text has outgrown the buffer
            lend((char[] text, int size) => { Console.WriteLine(Show(text)); text[0] = '日'; }, buffer, 8);
        lend((StringBuilder text, int size) => Console.WriteLine($"{text}, capacity {text.Capacity}"), buffer, 8);
    }
}
