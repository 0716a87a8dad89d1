// Long loops in the handlers of async methods, before and after they have been suspended.
using System;
using System.Threading;
using System.Threading.Tasks;

static class Program
{
    const int Long = 100_000;
    static readonly AsyncLocal<int> local = new();

    static async Task<long> Handlers(bool suspends, bool rethrows)
    {
        long sum = 0;
        local.Value = 7;
        try
        {
            try
            {
                if (suspends) await Task.Yield();
                throw new FormatException();
            }
            catch (FormatException)
            {
                for (int i = 0; i < Long; i++) sum += i % 5;
                if (rethrows) throw;
            }
            if (suspends) await Task.Yield();
        }
        finally
        {
            for (int i = 0; i < Long; i++) sum += i % 3;
            Console.Write($"{sum} {local.Value} ");
        }
        return sum;
    }

    static async Task Main()
    {
        for (int way = 0; way < 4; way++)
        {
            try { Console.WriteLine($"{await Handlers(way % 2 == 1, way >= 2)} {local.Value}"); }
            catch (FormatException) { Console.WriteLine($"thrown {local.Value}"); }
        }
    }
}
