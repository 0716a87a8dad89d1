// env: QEMU_CPU=neoverse-n1
// package: System.IO.Hashing@10.0.0
// The CRCs multiply polynomials with Aes and use Crc32, and the XXH3 family multiplies with AdvSimd.
using System;
using System.IO.Hashing;

foreach (int length in (int[])[0, 3, 16, 17, 64, 127, 128, 241, 1024, 5000])
{
    var bytes = new byte[length];
    new Random(length).NextBytes(bytes);
    Console.WriteLine($"{length}: {Crc32.HashToUInt32(bytes):x8} {Crc64.HashToUInt64(bytes):x16} {XxHash3.HashToUInt64(bytes, 7):x16} {XxHash128.HashToUInt128(bytes):x32}");
}
