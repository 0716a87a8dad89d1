// Prints how many full blocking collections ran while contexts were unloaded beside 400 MB of live data.
using System;
using System.Linq;
using System.Runtime.Loader;

byte[][] live = [.. Enumerable.Range(0, 400).Select(_ => GC.AllocateUninitializedArray<byte>(1 << 20))];
long latest = GC.GetGCMemoryInfo(GCKind.FullBlocking).Index, count = 0;
for (int i = 0; i < 200; i++)
{
    new AssemblyLoadContext(null, isCollectible: true).Unload();
    if (i % 10 == 0)
    {
        GC.Collect(2, GCCollectionMode.Forced, blocking: false);
        GC.WaitForPendingFinalizers();
    }
    long index = GC.GetGCMemoryInfo(GCKind.FullBlocking).Index;
    count += index == latest ? 0 : 1;
    latest = index;
}
GC.KeepAlive(live);
Console.WriteLine(count);
