// Prints the most frequent words of the files named on the command line.
if (args.Length == 0)
{
    Console.Error.WriteLine("usage: word-count FILE...");
    return 2;
}

var counts = new Dictionary<string, int>();
foreach (string line in args.SelectMany(File.ReadLines))
{
    foreach (string word in line.Split(" \t.,:;()[]`|\"".ToCharArray(), StringSplitOptions.RemoveEmptyEntries))
    {
        if (word.All(char.IsLetter))
        {
            string key = word.ToLowerInvariant();
            counts[key] = counts.GetValueOrDefault(key) + 1;
        }
    }
}

var ranked = counts.OrderByDescending(entry => entry.Value).ThenBy(entry => entry.Key, StringComparer.Ordinal);
foreach (var (word, count) in ranked.Take(5))
    Console.WriteLine($"{count,6}  {word}");
Console.WriteLine($"{counts.Values.Sum(),6}  words in all");
return 0;
