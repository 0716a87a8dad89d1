// Prints the available memory and the high-load threshold; with an argument, the load too.
using System;

GC.Collect();
GCMemoryInfo info = GC.GetGCMemoryInfo();
Console.WriteLine($"{info.TotalAvailableMemoryBytes} {info.HighMemoryLoadThresholdBytes} {(args.Length > 0 ? info.MemoryLoadBytes : "")}");
