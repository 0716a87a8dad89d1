// The console, text, numbers, time and exceptions.
using System;
using System.Buffers;
using System.Collections.Generic;
using System.Diagnostics;
using System.Globalization;
using System.IO;
using System.Text;
using static Program;

static class Basics
{
    enum Level { Low, Medium, High }

    [Flags]
    enum Access : byte { Read = 1, Write = 2 }

    record Point(int X, double Y, string Label);

    public static void Terminal()
    {
        Console.WriteLine();
        Console.WriteLine(1);
        Console.WriteLine(2L);
        Console.WriteLine(0.5);
        Console.WriteLine(true);
        Console.WriteLine('c');
        Console.WriteLine((object)"größe");
        Console.WriteLine("{0} {1,4} {2:F1}", "a", 1, 2.0);
        Console.Error.Write("");
        Console.Out.Flush();
        Use(Console.IsOutputRedirected, Console.IsInputRedirected, Console.In.Peek(), Console.ReadLine(),
            Console.In.ReadToEnd(), Environment.GetEnvironmentVariable("PATH"), Environment.GetCommandLineArgs().Length,
            Environment.NewLine, Environment.ProcessorCount, Environment.ProcessId, Environment.CurrentDirectory,
            Environment.GetEnvironmentVariables().Count, AppContext.BaseDirectory);
    }

    public static void Text()
    {
        foreach (string s in new[] { " a=b, c ", "The quick brown fox; jumps over the lazy dog, twice. Ünïcödé too\n" })
        {
            Use(s.Trim(), s.TrimEnd('\n'), s.TrimStart(' ', 'T'), s.Split(',').Length, s.Split('=', 2).Length,
                s.Split(' ', StringSplitOptions.RemoveEmptyEntries | StringSplitOptions.TrimEntries).Length,
                s.Split(new[] { ' ', ';', ',' }).Length, s.Split(", ").Length, s.Substring(2), s[1..^1], s.ToUpper(),
                s.ToLower(), s.ToUpperInvariant(), s.ToLowerInvariant(), s.Replace(' ', '_'), s.Replace("a", "bc"),
                s.PadLeft(90), s.PadRight(90, '.'), s.Insert(1, "x"), s.Remove(1, 2), s.Contains('='), s.Contains("fox"),
                s.IndexOf('c'), s.LastIndexOf(' '), s.IndexOfAny(new[] { ';', '=' }), s.IndexOf("b"), s.StartsWith('T'),
                s.StartsWith("--"), s.EndsWith("c"), s.CompareTo("b"), s.GetHashCode() * 0, s.ToCharArray().Length,
                s + "1" + s, s + "1" + s + "2", string.Concat(s, "1", s, "2", s), new string('-', 20),
                string.IsNullOrWhiteSpace(s), char.IsLetterOrDigit(s[1]), char.IsWhiteSpace(s[0]), char.ToUpper(s[1]),
                string.Join('/', new List<string> { s, s }), string.Format("{0,-3}{1:N0}", s, 1234), s.AsSpan().Trim().ToString());
            foreach (var how in new[] { StringComparison.Ordinal, StringComparison.OrdinalIgnoreCase })
                Use(s.StartsWith("the", how), s.EndsWith("C ", how), s.Equals(s.ToUpper(), how), s.IndexOf("fox", how),
                    s.Contains("Dog", how), string.Compare(s, "t", how));
            byte[] bytes = Encoding.UTF8.GetBytes(s);
            Use(Encoding.UTF8.GetString(bytes), Encoding.ASCII.GetString(Encoding.ASCII.GetBytes(s)),
                Convert.FromBase64String(Convert.ToBase64String(bytes)).Length, Convert.ToHexString(bytes),
                BitConverter.ToInt32(bytes), Uri.EscapeDataString(s));
            var builder = new StringBuilder().Append(s).Append('c').Append(1).Append(2L).Append(0.5).AppendLine()
                .AppendLine($"{s} {3}").AppendFormat("{0}", 4).AppendJoin(',', 1, 2).Append(' ', 3).Insert(0, s);
            builder.Length--;
            Use(builder.Replace("a", "b").ToString(), builder.Clear());
        }
        ArrayPool<byte>.Shared.Return(ArrayPool<byte>.Shared.Rent(100));
        Use(Level.High, Access.Read | Access.Write, Enum.Parse<Level>("low", true), Enum.GetValues<Level>().Length,
            $"{Level.Medium}", new Point(1, 2, "p") with { X = 2 }, new Point(1, 2, "p") == new Point(1, 2, "p"),
            (1, "pair"), Guid.Parse(Guid.NewGuid().ToString()) == Guid.Empty, new Uri("https://example.org:8/a?b=c").Host,
            Version.Parse("1.2.3"), HashCode.Combine(1, "a") * 0);
    }

    public static void Numbers()
    {
        foreach (double x in new[] { 0, 1.5, -1234.5678, 1e21, 1.0 / 3 })
            Use($"{x} {x:F2} {x,10:N1} {x:E3} {x:P0} {x:0.##} {(float)x} {(int)x} {(int)x,5} {(int)x:D4} {(long)x} " +
                $"{(long)x:N0} {(uint)x:X8} {(ulong)x} {(byte)x:x2} {x > 0} {'c'} {"s",-4}",
                x.ToString("R", CultureInfo.InvariantCulture), double.Parse(x.ToString()), Math.Round(x, 2), Math.Pow(x, 2),
                Math.Max(x, 1), Math.Clamp((int)x, 0, 9), Math.Abs((long)x % 7));
        Use(int.Parse("-12"), int.TryParse("x", out _), long.Parse("12345678901"), uint.Parse("ff", NumberStyles.HexNumber),
            double.TryParse("2.5", NumberStyles.Float, CultureInfo.InvariantCulture, out _), bool.Parse("true"),
            decimal.Parse("1.25") * 3m / 7m + 1m, $"{12.5m:F2}", Math.Round(2.345m, 2), Convert.ToInt32("7"),
            Convert.ChangeType("8", typeof(long)), new Random(1).Next(9), new Random().NextDouble() * 0);
    }

    public static void Time()
    {
        var watch = Stopwatch.StartNew();
        DateTime now = DateTime.UtcNow;
        Use(now, DateTime.Now.AddDays(1), now.ToString("yyyy-MM-dd HH:mm:ss"), $"{now:o}", DateTime.Parse("2020-01-02T03:04:05Z"),
            DateTimeOffset.UtcNow.ToUnixTimeSeconds(), DateTimeOffset.Now, now - now.Date, TimeSpan.Parse("00:01:02"),
            TimeSpan.FromSeconds(1.5).TotalMilliseconds, TimeSpan.FromMilliseconds(5), watch.Elapsed, watch.ElapsedMilliseconds,
            Environment.TickCount64);
    }

    public static void Failures()
    {
        var failures = new Action[]
        {
            () => long.Parse("?"), () => File.OpenRead("/no such folder/file"), () => _ = new Dictionary<string, int>()["key"],
            () => _ = new List<int>()[1], () => ArgumentNullException.ThrowIfNull((object)null, "name"), () => _ = ((string)null).Length,
            () => _ = (string)(object)1, () => throw new InvalidOperationException("outer", new ArgumentException("inner")),
        };
        foreach (Action failure in failures)
        {
            try
            {
                failure();
            }
            catch (Exception e) when (e.Message != null)
            {
                Use(e.GetType().Name, e);
            }
        }
    }
}
