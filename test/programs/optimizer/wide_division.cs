// X86Base.DivRem of 64 bits by 32 and of 128 by 64, which decimal and UInt128 use, is expanded in line. Other
// processors take the fallbacks here.
#pragma warning disable SYSLIB5004
using System;
using System.Runtime.CompilerServices;
using System.Runtime.Intrinsics.X86;

static class Program
{
    static (uint, uint) Divide(uint lower, uint upper, uint divisor)
    {
        if (X86Base.IsSupported) return X86Base.DivRem(lower, upper, divisor);
        ulong whole = (ulong)upper << 32 | lower;
        return (checked((uint)(whole / divisor)), (uint)(whole % divisor));
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Mix(uint lower, uint upper, uint divisor)
    {
        var (quotient, remainder) = Divide(lower, upper, divisor);
        var (tenth, digit) = Divide(quotient, remainder % 10, 10);
        return quotient * 3L + remainder + tenth * 5L + digit;
    }

    static (ulong, ulong) Divide(ulong lower, ulong upper, ulong divisor)
    {
        if (X86Base.X64.IsSupported) return X86Base.X64.DivRem(lower, upper, divisor);
        var (quotient, remainder) = UInt128.DivRem(new UInt128(upper, lower), divisor);
        return (checked((ulong)quotient), (ulong)remainder);
    }

    // The division in the loop is invariant, but must not run before its checks, nor at all if the loop does not.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static ulong MixWide(ulong lower, ulong upper, ulong divisor, int times)
    {
        ulong sum = Divide(lower, 0UL, 10UL).Item1;
        for (int i = 0; i < times; i++)
        {
            var (quotient, remainder) = Divide(lower, upper, divisor);
            sum = sum * 3 + quotient + Divide(quotient, remainder % 1000, 1000UL).Item1 + remainder * 5;
        }
        return sum;
    }

    static void Wide(Random random)
    {
        ulong Word() => ((ulong)random.NextInt64() << 1 | 1) >> random.Next(64) | 1;
        UInt128 hash = 0;
        decimal sum = 0;
        for (int i = 0; i < 20000; i++)
        {
            ulong divisor = Word();
            UInt128 dividend = new(Word(), Word());
            hash = hash * 31 + MixWide(Word(), Word() % divisor, divisor, i % 4) + dividend / divisor + dividend % divisor;
            sum += (decimal)Word() / 1_000_000 / (divisor | 1UL << 40) + (decimal)Word() * 1000 % divisor / Word() % 1;
        }
        Console.WriteLine($"{hash} {sum} {MixWide(ulong.MaxValue, ulong.MaxValue - 1, ulong.MaxValue, 1)} {MixWide(70, 7, 0, 0)}");
        try { MixWide(1, 0, 0, 2); } catch (DivideByZeroException) { Console.WriteLine("by zero"); }
        try { MixWide(1, 7, 7, 2); } catch (OverflowException) { Console.WriteLine("too large"); }
    }

    static void Main()
    {
        var random = new Random(1);
        long hash = 0;
        decimal sum = 0;
        for (int i = 1; i < 50000; i++)
        {
            uint divisor = (uint)random.NextInt64(1, 1L << random.Next(1, 33));
            hash = hash * 31 + Mix((uint)random.NextInt64(), (uint)random.NextInt64(divisor), divisor);
            sum += Math.Round(i * 1.07m / divisor, i % 20);
        }
        Console.WriteLine($"{hash} {sum}");
        try { Mix(1, 0, 0); } catch (DivideByZeroException) { Console.WriteLine("by zero"); }
        try { Mix(1, 7, 7); } catch (OverflowException) { Console.WriteLine("too large"); }
        Wide(random);
    }
}
