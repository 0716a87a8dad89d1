// Has as many other methods optimized as its argument says, and then two that make many small calls.
using System;
using System.Runtime.CompilerServices;

static class LargeProgram
{
    class Other<T>
    {
        public static int Run(int number) => number + 1;
    }

    class Pair<A, B>;

    static int Step(int x) => (x * 31 ^ x >> 3) + (x << 5 ^ x >> 7) + (x * 17 ^ x >> 11) + (x & 1023);

    static int Four(int x) => Step(Step(Step(Step(x) + 1) + 2) + 3);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Straight(int x) => Four(Four(Four(Four(Four(Four(Four(Four(x))))))));

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Looping(int x, int times)
    {
        for (int i = 0; i < times; i++)
            x = Four(Four(Four(Four(Four(Four(Four(Four(x))))))));
        return x;
    }

    [MethodImpl(MethodImplOptions.NoOptimization)]
    static void Main(string[] args)
    {
        Type[] types = typeof(object).Assembly.GetExportedTypes();
        types = Array.FindAll(types, type => type.IsClass && !type.ContainsGenericParameters);
        for (int i = 0; i < int.Parse(args[0]); i++)
        {
            Type pair = typeof(Pair<,>).MakeGenericType(types[i / 40], types[i % 40]);
            var run = typeof(Other<>).MakeGenericType(pair).GetMethod("Run").CreateDelegate<Func<int, int>>();
            for (int turn = 0; turn < 5; turn++)
                run(turn);
        }
        int straight = 1, looping = 1;
        for (int i = 0; i < 50; i++)
            straight = Straight(straight);
        for (int i = 0; i < 5; i++)
            looping = Looping(looping, 10);
        Console.WriteLine(straight == looping);
    }
}
