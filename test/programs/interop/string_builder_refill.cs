// What native code leaves in a StringBuilder's buffer becomes its text, whether or not that fits the builder's last chunk.
using System;
using System.Linq;
using System.Runtime.InteropServices;
using System.Text;

Func<StringBuilder>[] builders =
[
    () => new StringBuilder("old", 8),
    () => new StringBuilder(8, 8),
    () => new StringBuilder(4).Append("four").Append("more"),
];
byte[][] texts = [[], "abc"u8.ToArray(), "abcde"u8.ToArray(), "abcdefgh"u8.ToArray(), "é€😀"u8.ToArray(), [0x61, 0xE2, 0x82], [0xFF, 0x62]];
foreach (Func<StringBuilder> make in builders)
    foreach (byte[] text in texts)
    {
        StringBuilder narrow = make(), wide = make();
        char[] chars = [.. Encoding.UTF8.GetString(text), '\0'];
        try { CopyNarrow(narrow, [.. text, 0], text.Length + 1); }
        catch (ArgumentOutOfRangeException) { Console.Write("over the limit: "); }
        CopyWide(wide, chars, 2 * chars.Length);
        Console.WriteLine($"{Describe(narrow)} | {Describe(wide)}");
    }

static string Describe(StringBuilder builder)
{
    string before = $"{builder.Length} of {builder.Capacity}";
    if (builder.Length < builder.MaxCapacity) builder.Append('!');
    return $"{before} {string.Concat(builder.ToString().Select(c => c < 128 ? $"{c}" : $"\\u{(int)c:x4}"))}";
}

[DllImport("libc", EntryPoint = "memcpy")] static extern nint CopyNarrow(StringBuilder to, byte[] from, nint size);
[DllImport("libc", EntryPoint = "memcpy", CharSet = CharSet.Unicode)] static extern nint CopyWide(StringBuilder to, char[] from, nint size);
