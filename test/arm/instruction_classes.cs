// Prints the classes that are supported, and checks that the others throw.
using System;
using System.Runtime.Intrinsics;
using System.Runtime.Intrinsics.Arm;

static class Program
{
    static void Show(string name, bool isSupported, bool isArm64Supported, Action use)
    {
        bool works = true;
        try { use(); }
        catch (PlatformNotSupportedException) { works = false; }
        if (works != isSupported || works != isArm64Supported)
            throw new InvalidOperationException(name);
        if (works)
            Console.WriteLine(name);
    }

    static void Main()
    {
        Show("AdvSimd", AdvSimd.IsSupported, AdvSimd.Arm64.IsSupported, () => AdvSimd.Extract(Vector64<int>.One, 1));
        Show("Crc32", Crc32.IsSupported, Crc32.Arm64.IsSupported, () => Crc32.ComputeCrc32(1, 2u));
        Show("Aes", Aes.IsSupported, Aes.Arm64.IsSupported, () => Aes.MixColumns(default));
        Show("Sha1", Sha1.IsSupported, Sha1.Arm64.IsSupported, () => Sha1.FixedRotate(default));
        Show("Sha256", Sha256.IsSupported, Sha256.Arm64.IsSupported, () => Sha256.ScheduleUpdate0(default, default));
        Show("Dp", Dp.IsSupported, Dp.Arm64.IsSupported, () => Dp.DotProduct(Vector64<int>.One, default, default));
        Show("Rdm", Rdm.IsSupported, Rdm.Arm64.IsSupported, () => Rdm.MultiplyRoundedDoublingAndAddSaturateHigh(Vector64<int>.One, default, default));
        if (Vector64.IsHardwareAccelerated)
            Console.WriteLine("Vector64");
    }
}
