// A producer runs ahead of its consumer by a backlog that swells and drains, so messages live for anything from
// microseconds to many collections. Half go through a linked queue, in which a dead node still leads to the live ones.
using System;
using System.Collections.Generic;
using System.Diagnostics;

sealed class Message(int id)
{
    public readonly int Id = id;
    public readonly byte[] Body = new byte[32 + id % 200];
    public Message Next;
}

static class Queues
{
    static void Main(string[] args)
    {
        int rounds = args.Length > 0 ? int.Parse(args[0]) : 12_000;
        var ring = new Queue<Message>();
        Message head = new(0), tail = head;
        long checksum = 0, longest = 0, last = Stopwatch.GetTimestamp();
        for (int round = 0, id = 0; round < rounds; round++)
        {
            for (int i = 0; i < 500; i++)
            {
                ring.Enqueue(new Message(id++));
                tail = tail.Next = new Message(id++);
            }
            for (int backlog = 100 << round / 500 % 12; ring.Count > backlog;)
            {
                head = head.Next;
                checksum += ring.Dequeue().Body.Length + head.Id;
            }
            long now = Stopwatch.GetTimestamp();
            longest = Math.Max(longest, now - last);
            last = now;
        }
        Console.WriteLine($"checksum {checksum}");
        Console.Error.WriteLine($"max stall {longest * 1000.0 / Stopwatch.Frequency:F2} ms");
    }
}
