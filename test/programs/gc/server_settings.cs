// The Server setting is honoured where there are several processors, and rules the low-latency mode out.
// env: DOTNET_gcServer=1
// env: DOTNET_PROCESSOR_COUNT=2
using System;
using System.Runtime;

Console.WriteLine($"server: {GCSettings.IsServerGC} {GC.GetConfigurationVariables()["ServerGC"]}");
GCSettings.LatencyMode = GCLatencyMode.LowLatency;
Console.WriteLine(GCSettings.LatencyMode);
