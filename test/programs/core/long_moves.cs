// Long blocks move correctly at every distance, also at those just over a whole number of pages, where they go in pieces.
using System;
using System.Runtime.CompilerServices;

byte[] original = new byte[20_000], bytes = new byte[original.Length], expected = new byte[original.Length];
new Random(1).NextBytes(original);
int right = 0, moves = 0;
foreach (int size in new[] { 2048, 2049, 4096, 6000 })
    foreach (int distance in new[] { -8176, -4095, -16, 1, 16, 31, 32, 4096, 4097, 4127, 8208 })
    {
        int from = distance < 0 ? 9000 : 3, to = from + distance;
        for (int i = 0; i < original.Length; i++)
            expected[i] = i >= to && i < to + size ? original[i - distance] : original[i];
        Check(() => bytes.AsSpan(from, size).CopyTo(bytes.AsSpan(to)));
        if (Math.Abs(distance) >= size) // cpblk leaves overlaps unspecified
            Check(() => Unsafe.CopyBlockUnaligned(ref bytes[to], ref bytes[from], (uint)size));
    }
Console.WriteLine($"{right} of {moves} moves are right");

void Check(Action move)
{
    for (int i = 0; i < original.Length; i++) bytes[i] = original[i];
    move();
    moves++;
    if (bytes.AsSpan().SequenceEqual(expected)) right++;
}
