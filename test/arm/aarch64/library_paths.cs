// env: QEMU_CPU=neoverse-n1
// The parts of the class library that have paths of their own for AdvSimd, at lengths around the vectors' sizes.
using System;
using System.Buffers;
using System.Buffers.Binary;
using System.Buffers.Text;
using System.Collections;
using System.Numerics;
using System.Runtime.InteropServices;
using System.Text;
using System.Text.Encodings.Web;
using System.Text.Json;
using System.Text.Unicode;

static class Program
{
    static readonly int[] Lengths = [0, 1, 7, 8, 15, 16, 17, 31, 32, 33, 47, 48, 63, 64, 65, 100, 191, 300];
    static Random random;
    static uint hash;

    static void Mix(long value) => hash = (hash ^ (uint)value ^ (uint)(value >> 32)) * 16777619;

    static void Mix<T>(ReadOnlySpan<T> values) where T : struct
    {
        foreach (byte value in MemoryMarshal.AsBytes(values))
            Mix(value);
    }

    static void Mix(string text) => Mix(text.AsSpan());

    static void Mix(byte[] bytes) => Mix<byte>(bytes);

    static byte[] Bytes(int length)
    {
        var bytes = new byte[length];
        random.NextBytes(bytes);
        return bytes;
    }

    // Letters, with about two of the `rare` strings among them.
    static string Text(int length, params string[] rare)
    {
        var text = new StringBuilder();
        while (text.Length < length)
            text.Append(rare.Length > 0 && random.Next(length) < 2 ? rare[random.Next(rare.Length)] : $"{"abcdeFGHijkLM"[random.Next(13)]}");
        return text.ToString();
    }

    static void Show(string name, Action<int> test)
    {
        (random, hash) = (new Random(1), 0);
        foreach (int length in Lengths)
            for (int round = 0; round < 4; round++)
                test(length);
        Console.WriteLine($"{name} {hash:x8}");
    }

    static void Main()
    {
        SearchValues<char>[] sets = [SearchValues.Create("xyz,;:[]{}"), SearchValues.Create("\0x,;:!?#"), SearchValues.Create("xéжש中,;αβγ")];
        SearchValues<byte>[] byteSets = [SearchValues.Create("xyz,;:[]{}"u8), SearchValues.Create([0, 5, 77, 130, 195, 200, 255, 99])];
        SearchValues<string>[] words = [SearchValues.Create(["needle", "xyz", "nexus"], StringComparison.Ordinal), SearchValues.Create(["needle", "xyz", "nexus", "été"], StringComparison.OrdinalIgnoreCase), SearchValues.Create(["needle"], StringComparison.Ordinal)];
        Show("searching", length =>
        {
            string text = Text(length, "x", ",", "中", "needle", "NeXuS", "\0", "é");
            byte[] bytes = Encoding.UTF8.GetBytes(text);
            Mix(text.IndexOf('x') * 1000 + text.LastIndexOf(','));
            Mix(text.AsSpan().IndexOfAny('x', ',', '中') * 1000 + text.AsSpan().IndexOfAnyExceptInRange('A', 'w'));
            Mix(text.IndexOf("needle", StringComparison.Ordinal) * 1000 + text.IndexOf("nexus", StringComparison.OrdinalIgnoreCase));
            Mix(bytes.AsSpan().IndexOf("needle"u8) * 1000 + bytes.AsSpan().Count((byte)'a'));
            Mix(string.Join('|', text.Replace('a', 'q').Split(',', 'x')));
            foreach (var set in sets)
                Mix(text.AsSpan().IndexOfAny(set) * 1000 + text.AsSpan().LastIndexOfAny(set) + text.AsSpan().IndexOfAnyExcept(set));
            foreach (var set in byteSets)
                Mix(bytes.AsSpan().IndexOfAny(set) * 1000 + bytes.AsSpan().LastIndexOfAny(set));
            foreach (var set in words)
                Mix(text.AsSpan().IndexOfAny(set));
        });
        Show("UTF-8", length =>
        {
            string text = Text(length, "é", "中", "😀", "\uD800");
            byte[] bytes = Encoding.UTF8.GetBytes(text);
            Mix(bytes);
            if (length > 0 && random.Next(2) == 0)
                bytes[random.Next(length)] = 0xC0;
            Mix(Utf8.IsValid(bytes) ? Encoding.UTF8.GetByteCount(text) : -Encoding.UTF8.GetCharCount(bytes));
            Mix(Encoding.UTF8.GetString(bytes) + Encoding.ASCII.GetString(bytes) + Encoding.Latin1.GetString(bytes));
            Mix([.. Encoding.ASCII.GetBytes(text), .. Encoding.Latin1.GetBytes(text)]);
            var upper = new byte[bytes.Length];
            Mix((int)Ascii.ToUpper(text, upper, out int written) + written + (Ascii.EqualsIgnoreCase(upper, text) ? 1000 : 0));
            Mix(text.ToUpperInvariant());
        });
        Show("Base64", length =>
        {
            byte[] bytes = Bytes(length), encoded = new byte[Base64.GetMaxEncodedToUtf8Length(length)];
            Base64.EncodeToUtf8(bytes, encoded, out _, out _);
            Mix(encoded);
            Mix(Convert.FromBase64String(Convert.ToBase64String(bytes)));
            Mix(Base64Url.EncodeToString(bytes));
            Mix(Base64Url.DecodeFromChars(Base64Url.EncodeToString(bytes)));
            if (length > 0 && random.Next(2) == 0)
                encoded[random.Next(length)] = (byte)random.Next(256);
            Mix((int)Base64.DecodeFromUtf8(encoded, bytes, out int consumed, out int written) + consumed * 10);
            Mix(bytes[..written]);
        });
        Show("hexadecimal", length =>
        {
            string text = Convert.ToHexString(Bytes(length));
            Mix(text);
            Mix(Convert.FromHexString(text.ToLowerInvariant()));
            var guid = new Guid(Bytes(16));
            Mix($"{guid:D} {guid:N} {Guid.Parse(guid.ToString("B")) == guid}");
        });
        Show("bits", length =>
        {
            byte[] bytes = Bytes(length);
            var flags = new bool[length * 8];
            new BitArray(bytes).Not().CopyTo(flags, 0);
            new BitArray(flags).Xor(new BitArray(Bytes(length))).CopyTo(bytes, 0);
            Span<int> numbers = MemoryMarshal.Cast<byte, int>(bytes.AsSpan());
            BinaryPrimitives.ReverseEndianness(numbers, numbers);
            bytes.AsSpan().Reverse();
            Mix(bytes);
            foreach (int number in numbers)
                Mix(BitOperations.PopCount((uint)number) + BitOperations.PopCount((ulong)number) + BitOperations.Crc32C(hash, (uint)number));
        });
        Show("JSON", length =>
        {
            string text = Text(length, "\"", "<", "é", "😀", "\n", "\\");
            var output = new ArrayBufferWriter<byte>();
            using (var writer = new Utf8JsonWriter(output))
            {
                writer.WriteStartObject();
                writer.WriteString(text, Encoding.UTF8.GetBytes(text));
                writer.WriteBase64String("bytes", Bytes(length));
                writer.WriteEndObject();
            }
            Mix(output.WrittenSpan);
            using var document = JsonDocument.Parse(output.WrittenMemory);
            Mix(document.RootElement.GetProperty(text).GetString());
            Mix(document.RootElement.GetProperty("bytes").GetBytesFromBase64());
            Mix(HtmlEncoder.Default.Encode(text) + JavaScriptEncoder.UnsafeRelaxedJsonEscaping.Encode(text));
        });
        Show("matrices", length =>
        {
            var matrix = new Matrix4x4(2, 0, 0, length, 0, 4, 0, 1, 0, 0, 8, 2, 0, 0, 0, 1);
            Matrix4x4.Invert(Matrix4x4.Transpose(matrix), out Matrix4x4 inverse);
            Mix($"{matrix * inverse} {Vector4.Transform(new Vector4(1, 2, 3, length), matrix)} {Math.FusedMultiplyAdd(length, 0.1, 1)}");
        });
    }
}
