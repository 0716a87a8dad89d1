// Holds a gigabyte of orders, each with its lines and its name, in a dictionary and linked at random. For measure.py.
using System;
using System.Collections.Generic;

sealed class Line { public long Product, Price; public Order Order; }
sealed class Order { public string Name; public Line[] Lines; public Order Related; public long Total; }

static class Program
{
    static readonly Dictionary<int, Order> orders = [];

    static void Main()
    {
        var random = new Random(1);
        for (int i = 0; i < 4_700_000; i++)
        {
            var order = orders[i] = new Order { Name = $"order {i}" };
            order.Lines = [new() { Order = order }, new() { Order = order }, new() { Order = order }];
            order.Related = orders[random.Next(i + 1)];
        }
        GC.Collect();
        Console.WriteLine("ready");
        Console.ReadLine();
    }
}
