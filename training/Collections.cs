// Collections and LINQ. An image holds exact instantiations, so each is tried over the common element types.
using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Linq;
using static Program;

static class Collections
{
    public static void Common()
    {
        Func<int, string> word = i => "w" + i * 7 % 23;
        Sequences(word);
        Sequences(i => i * 7 % 23);
        Sequences(i => (long)i);
        Sequences(i => i / 3.0);
        Containers(i => (object)word(i));
        Containers(i => (byte)i);
        Containers(i => (char)i);
        Maps(word, word);
        Maps(word, i => i);
        Maps(word, i => (long)i);
        Maps(word, i => (double)i);
        Maps(word, i => (object)i);
        Maps(word, i => new List<string>());
        Maps(i => i, word);
        Maps(i => i, i => i);
        int[] numbers = Enumerable.Range(1, 40).ToArray();
        string[] lines = { "a b", "c d" };
        Use(numbers.Sum(), numbers.Average(), numbers.Select(i => i * 0.5).Sum(), numbers.Sum(i => (long)i),
            lines.Sum(line => line.Length), lines.Select(line => line.Split(' ')).SelectMany(words => words).Count(),
            "text".Where(char.IsLetter).Reverse().ToArray(), new int[2, 2].Length,
            new Dictionary<string, string>(StringComparer.OrdinalIgnoreCase) { ["a"] = "b" }.ContainsKey("A"),
            lines.OrderBy(line => line, StringComparer.Ordinal).First());
    }

    static List<T> Containers<T>(Func<int, T> make)
    {
        var list = new List<T>();
        for (int i = 0; i < 40; i++)
            list.Add(make(i));
        T first = list[0];
        T[] array = list.ToArray();
        list.AddRange(array);
        list.Insert(1, first);
        list.Remove(first);
        list.RemoveAt(2);
        list.Reverse();
        Array.Resize(ref array, 30);
        Array.Fill(array, first, 0, 2);
        var set = new HashSet<T>(list) { first };
        var queue = new Queue<T>(array);
        var stack = new Stack<T>();
        foreach (T item in list)
            queue.Enqueue(item);
        foreach (T item in set)
            stack.Push(item);
        foreach (T item in (IEnumerable<T>)array)
            set.Remove(item);
        Use(list.Contains(first), Array.IndexOf(array, first), set.Contains(first), queue.Dequeue(), stack.Pop(),
            array.AsSpan(1).ToArray().Length, string.Join(" ", list), Array.Empty<T>().Length);
        return list;
    }

    static IEnumerable<T> Lazily<T>(List<T> list)
    {
        foreach (T item in list)
            yield return item;
    }

    static void Sequences<T>(Func<int, T> make)
    {
        List<T> list = Containers(make);
        T first = list[0];
        Array.Sort(list.ToArray());
        list.Sort();
        list.Sort((a, b) => Comparer<T>.Default.Compare(b, a));
        foreach (IEnumerable<T> source in new[] { list, list.ToArray(), Lazily(list), Enumerable.Range(0, 30).Select(make) })
        {
            IEnumerable<T>[] queries =
            {
                source.Where(x => x != null), source.Select(x => x), source.Where(x => true).Select(x => x), source.Skip(1),
                source.Take(5), source.Distinct(), source.Concat(list), source.Append(first).Prepend(first), source.Reverse(),
                source.OrderBy(x => x), source.OrderByDescending(x => 1).ThenBy(x => "a").Take(3), source.Order(),
                source.Select((x, i) => x), source.Except(list), source.GroupBy(x => x).Select(group => group.Key),
            };
            foreach (IEnumerable<T> query in queries)
                Use(query.ToList().Count, query.ToArray().Length, string.Join(" ", query));
            Use(source.Count(), source.Count(x => true), source.Any(), source.Any(x => false), source.All(x => true),
                source.First(), source.FirstOrDefault(x => true), source.Last(), source.Min(), source.Max(), source.Contains(first),
                source.SequenceEqual(list), source.Aggregate((a, b) => a), source.ToHashSet().Count,
                source.Select(x => $"{x}").ToList().Count, source.Select(x => 1).ToArray().Length);
        }
    }

    static void Maps<K, V>(Func<int, K> key, Func<int, V> value)
    {
        var map = new Dictionary<K, V> { { key(0), value(0) } };
        var shared = new ConcurrentDictionary<K, V>();
        for (int i = 0; i < 40; i++)
        {
            map[key(i)] = shared.GetOrAdd(key(i), _ => value(i));
            map.TryAdd(key(i), map[key(i)]);
        }
        foreach (var (k, v) in new SortedDictionary<K, V>(map))
            shared[k] = v;
        foreach (K k in map.Keys)
            shared.TryRemove(k, out _);
        foreach (KeyValuePair<K, V> pair in map)
            Use(pair);
        Use(map.TryGetValue(key(1), out _), map.ContainsKey(key(2)), map.GetValueOrDefault(key(3)), map.Remove(key(4)),
            map.Values.ToList().Count, map.OrderBy(pair => pair.Key).ToDictionary(pair => pair.Key, pair => pair.Value).Count);
    }
}
