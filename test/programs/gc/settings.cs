// GCSettings, regions without collections, notifications, limits and the details of GCMemoryInfo.
using System;
using System.Runtime;
using System.Runtime.CompilerServices;
using System.Threading;

static class Program
{
    static object held;

    static void Show(string label, object value) => Console.WriteLine(label + ": " + value);

    static void Try(string label, Action action)
    {
        try { action(); Show(label, "accepted"); }
        catch (Exception e) { Show(label, e.GetType().Name); }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Churn(int kilobytes)
    {
        for (int i = 0; i < kilobytes; i++)
            held = new byte[1000];
    }

    static void Settings()
    {
        Show("server", GCSettings.IsServerGC);
        GCLatencyMode first = GCSettings.LatencyMode;
        GCSettings.LatencyMode = GCLatencyMode.Batch;
        Show("latency", GCSettings.LatencyMode);
        GCSettings.LatencyMode = first;
        Show("latency restored", GCSettings.LatencyMode == first);
        GCSettings.LargeObjectHeapCompactionMode = GCLargeObjectHeapCompactionMode.CompactOnce;
        Show("large objects", GCSettings.LargeObjectHeapCompactionMode);
        GC.Collect();
        Show("after a collection", GCSettings.LargeObjectHeapCompactionMode);
        var variables = GC.GetConfigurationVariables();
        Show("configuration", $"{variables["ServerGC"]} {variables["LOHThreshold"]} {variables["ConcurrentGC"] is bool}");
    }

    static void NoCollections()
    {
        Try("end without a start", GC.EndNoGCRegion);
        Show("started", GC.TryStartNoGCRegion(20 << 20));
        int count = GC.CollectionCount(0);
        Churn(10_000);
        Show("no collection", $"{GC.CollectionCount(0) == count} {GCSettings.LatencyMode}");
        Try("end", GC.EndNoGCRegion);
        GC.TryStartNoGCRegion(1 << 20);
        GC.Collect();
        Try("end after a collection", GC.EndNoGCRegion);

        using var called = new ManualResetEventSlim();
        Try("callback without a region", () => GC.RegisterNoGCRegionCallback(1 << 20, called.Set));
        GC.TryStartNoGCRegion(20 << 20);
        GC.RegisterNoGCRegionCallback(5 << 20, called.Set);
        Churn(2_000);
        Show("callback, early", called.IsSet);
        Churn(5_000);
        called.Wait();
        Try("end after the callback", GC.EndNoGCRegion);
    }

    static void Figures()
    {
        held = new byte[5_000_000];
        Show("generation of a large array", GC.GetGeneration(held));
        Show("generation of a pinned array", GC.GetGeneration(GC.AllocateArray<byte>(10, pinned: true)));
        TimeSpan paused = GC.GetTotalPauseDuration();
        GC.Collect(GC.MaxGeneration, GCCollectionMode.Aggressive, blocking: true, compacting: true);
        Show("pauses add up", GC.GetTotalPauseDuration() > paused);
        GCMemoryInfo info = GC.GetGCMemoryInfo(GCKind.FullBlocking);
        Show("full", $"{info.Generation} {info.Compacted} {info.Concurrent} {info.PauseDurations[0] > TimeSpan.Zero}");
        Show("sizes", $"{info.GenerationInfo[3].SizeAfterBytes >= 5_000_000} {info.PromotedBytes >= 5_000_000} " +
            $"{info.TotalCommittedBytes >= info.HeapSizeBytes - info.FragmentedBytes} {info.MemoryLoadBytes >= 0}");
        GC.Collect(0);
        Show("young follows it", GC.GetGCMemoryInfo(GCKind.Ephemeral).Index > info.Index);
    }

    static void Limits()
    {
        AppContext.SetData("GCHeapHardLimit", (ulong)100 << 20);
        GC.RefreshMemoryLimit();
        Show("limit", GC.GetGCMemoryInfo().TotalAvailableMemoryBytes >> 20);
        Try("over it", () => held = new byte[200 << 20]);
        AppContext.SetData("GCHeapHardLimit", (ulong)1 << 20);
        Try("below the heap's size", GC.RefreshMemoryLimit);
    }

    static void Main()
    {
        Settings();
        NoCollections();
        Figures();
        Show("notice, unasked", GC.WaitForFullGCApproach(0));
        Limits();
    }
}
