// Responses of up to a few megabytes are built in streams, lists and builders that double as they grow, beside a cache.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Text;

static class GrowingBuffers
{
    static void Main(string[] args)
    {
        int count = args.Length > 0 ? int.Parse(args[0]) : 1500;
        string[] cache = Enumerable.Range(0, 500_000).Select(i => $"entry number {i}").ToArray();
        var chunk = new byte[4096];
        long checksum = 0, longest = 0, last = Stopwatch.GetTimestamp();
        for (int i = 0; i < count; i++)
        {
            var stream = new MemoryStream();
            var rows = new List<string>();
            var text = new StringBuilder();
            for (int part = 0; part < 16 << i % 7; part++)
            {
                stream.Write(chunk);
                for (int row = 0; row < 32; row++)
                    rows.Add(cache[(i * 31 + part * 32 + row) % cache.Length]);
                text.Append(rows[^1]).Append(' ', 200);
            }
            checksum += stream.ToArray().Length + rows.Count + text.ToString().Length;
            long now = Stopwatch.GetTimestamp();
            longest = Math.Max(longest, now - last);
            last = now;
        }
        Console.WriteLine($"checksum {checksum}");
        Console.Error.WriteLine($"max stall {longest * 1000.0 / Stopwatch.Frequency:F2} ms");
    }
}
