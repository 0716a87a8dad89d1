// Prints the instruction sets that a program sees, the size of Vector<T>, and results of vectorized library code.
using System;
using System.Linq;
using System.Numerics;
using System.Runtime.Intrinsics;
using System.Runtime.Intrinsics.X86;
using System.Text;

(string Name, bool IsSupported)[] sets =
[
    ("Vector", Vector.IsHardwareAccelerated), ("Vector128", Vector128.IsHardwareAccelerated),
    ("Vector256", Vector256.IsHardwareAccelerated), ("X86Base", X86Base.IsSupported), ("Sse", Sse.IsSupported),
    ("Sse2", Sse2.IsSupported), ("Sse3", Sse3.IsSupported), ("Ssse3", Ssse3.IsSupported), ("Sse41", Sse41.IsSupported),
    ("Sse42", Sse42.IsSupported), ("Popcnt", Popcnt.IsSupported), ("Avx", Avx.IsSupported), ("Avx2", Avx2.IsSupported),
    ("Fma", Fma.IsSupported), ("Bmi1", Bmi1.IsSupported), ("Bmi2", Bmi2.IsSupported), ("Lzcnt", Lzcnt.IsSupported),
    ("Aes", Aes.IsSupported), ("Pclmulqdq", Pclmulqdq.IsSupported),
];
Console.WriteLine(string.Join(' ', sets.Where(set => set.IsSupported).Select(set => set.Name)));
Console.WriteLine(Vector<byte>.Count);

int[] numbers = Enumerable.Range(0, 1000).ToArray();
string text = Convert.ToBase64String(Encoding.UTF8.GetBytes(string.Join('é', numbers))).ToUpperInvariant();
Array.Reverse(numbers);
Console.WriteLine($"checksum {numbers.Sum()} {numbers.AsSpan().IndexOf(7)} {text.AsSpan().Count('M')} " +
                  $"{text.IndexOfAny(['+', '/', '9', '='])} {Vector.Sum(new Vector<int>(numbers))}");
