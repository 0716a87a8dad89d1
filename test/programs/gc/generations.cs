// An object goes up one generation with each collection of its own, and collections are counted by generation.
using System;

static class Generations
{
    // Allocates nothing while it follows the object, so that only the collections that it asks for take place.
    static void Follow(params int[] collections)
    {
        int[] seen = new int[collections.Length + 1], counts = new int[3];
        var target = new object();
        seen[0] = GC.GetGeneration(target);
        for (int generation = 0; generation < counts.Length; generation++)
            counts[generation] -= GC.CollectionCount(generation);
        for (int i = 0; i < collections.Length; i++)
        {
            GC.Collect(collections[i]);
            seen[i + 1] = GC.GetGeneration(target);
        }
        for (int generation = 0; generation < counts.Length; generation++)
            counts[generation] += GC.CollectionCount(generation);
        Console.WriteLine($"collecting {string.Join(' ', collections)}: in {string.Join(' ', seen)}, counted {string.Join(' ', counts)}");
    }

    static void Main()
    {
        Follow(2, 2, 2);
        Follow(0, 0, 0);
        Follow(1, 1, 1);
        Follow(0, 0, 1, 0);
    }
}
