// Prints the bytes that each kind of loop allocates in a call, once it has been optimized.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;

static class Speculating
{
    static object escaped;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Enumerate(IEnumerable<int> numbers, int limit)
    {
        int sum = 0;
        foreach (int number in numbers)
            sum += number;
        return sum;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Box(IEnumerable<int> numbers, int limit)
    {
        object box = limit;
        if (limit < 0)
            escaped = new List<object> { box };
        return (int)box;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Close(IEnumerable<int> numbers, int limit)
    {
        Func<int, int> step = n => n + limit;
        if (limit < 0)
            escaped = new List<object> { step };
        return step(step(1));
    }

    static void Main()
    {
        var list = new List<int> { 1, 2, 3 };
        foreach (var test in new[] { Enumerate, Box, Close })
        {
            for (int i = 0; i < 100; i++)
                test(list, i);
            long before = GC.GetAllocatedBytesForCurrentThread();
            test(list, 7);
            long bytes = GC.GetAllocatedBytesForCurrentThread() - before;
            int result = 0;
            for (int i = 0; i < 100; i++)
                result = test(new[] { 4, 5 }, -i - 1);
            Console.WriteLine($"{test.Method.Name} {bytes} {result}");
        }
    }
}
