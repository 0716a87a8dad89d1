// An object goes up one generation with each collection of its own, and collections are counted by generation.
using System;

static class Generations
{
    // False if a collection that it did not ask for has got in between.
    static bool TryToFollow(params int[] collections)
    {
        int[] seen = new int[collections.Length + 1], counts = new int[3];
        var target = new object();
        for (int generation = 0; generation < counts.Length; generation++)
            counts[generation] -= GC.CollectionCount(generation);
        seen[0] = GC.GetGeneration(target);
        for (int i = 0; i < collections.Length; i++)
        {
            GC.Collect(collections[i]);
            seen[i + 1] = GC.GetGeneration(target);
        }
        for (int generation = 0; generation < counts.Length; generation++)
            counts[generation] += GC.CollectionCount(generation);
        if (seen[0] != 0 || counts[0] != collections.Length)
            return false;
        Console.WriteLine($"collecting {string.Join(' ', collections)}: in {string.Join(' ', seen)}, counted {string.Join(' ', counts)}");
        return true;
    }

    static void Follow(params int[] collections)
    {
        while (!TryToFollow(collections))
            continue;
    }

    static void Main()
    {
        Follow(2, 2, 2);
        Follow(0, 0, 0);
        Follow(1, 1, 1);
        Follow(0, 0, 1, 0);
    }
}
