// A service under load, with something planted for each tool to find. It says "ready", and ends with its input.
using System;
using System.Collections.Generic;
using System.Diagnostics.Metrics;
using System.Diagnostics.Tracing;
using System.Runtime.CompilerServices;
using System.Threading;

[EventSource(Name = "Shop")]
sealed class ShopEvents : EventSource
{
    public static readonly ShopEvents Log = new();

    [Event(1, Level = EventLevel.Informational)]
    public void Sold(string item, int count) => WriteEvent(1, item, count);

    [Event(2, Level = EventLevel.Verbose)]
    public void Browsed(string item) => WriteEvent(2, item);
}

sealed class Customer
{
    public readonly byte[] Photo = new byte[1000];
}

static class Service
{
    static readonly List<Customer> customers = [];
    static readonly Meter meter = new("Shop.Meter");
    static readonly Counter<int> orders = meter.CreateCounter<int>("orders");
    static readonly object till = new();
    static object receipt;
    static volatile int served;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long AddUpPrices(int count)
    {
        long sum = 1;
        for (int i = 1; i < count; i++)
            sum += sum % i;
        return sum;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void RefuseCard() => throw new InvalidOperationException("card refused");

    static void Serve()
    {
        for (;;)
        {
            lock (till)
            {
                receipt = AddUpPrices(1_000_000);
                Thread.Sleep(1);
            }
            for (int i = 0; i < 100; i++)
                receipt = new decimal[100];
            try
            {
                RefuseCard();
            }
            catch (InvalidOperationException)
            {
            }
            orders.Add(1);
            ShopEvents.Log.Sold("tèa", 3);
            ShopEvents.Log.Browsed("jam");
            served++;
            Thread.Sleep(5);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void AwaitCommands()
    {
        Console.WriteLine("ready");
        while (Console.ReadLine() is string line)
        {
            if (line == "load")
                line = Load();
            if (line == "collect")
                GC.Collect();
            if (line == "contend")
                Contend();
            for (int i = 0; line == "flood" && i < 200_000; i++)
                ShopEvents.Log.Sold(new string('x', 500), i);
            Console.WriteLine(line);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static string Load() => System.Reflection.Assembly.Load("System.Formats.Tar").GetName().Name;

    // Returns once the clerks have waited for the till, and have served a few times more.
    static void Contend()
    {
        long contentions = Monitor.LockContentionCount + 3;
        int count = served + 10;
        SpinWait.SpinUntil(() => Monitor.LockContentionCount >= contentions && served >= count);
    }

    static void Main()
    {
        for (int i = 0; i < 5000; i++)
            customers.Add(new Customer());
        meter.CreateObservableGauge("customers", () => customers.Count);
        for (int i = 0; i < 2; i++)
            new Thread(Serve) { IsBackground = true, Name = "clerk" }.Start();
        AwaitCommands();
    }
}
