// Prints each event of a nettrace file as TraceEvent sees it, with its stack, and then the collections that it finds.
// package: Microsoft.Diagnostics.Tracing.TraceEvent@3.2.5
using System;
using System.Collections.Generic;
using System.Linq;
using System.Text.Json;
using Microsoft.Diagnostics.Tracing;
using Microsoft.Diagnostics.Tracing.Analysis;
using Microsoft.Diagnostics.Tracing.Etlx;
using TraceLog = Microsoft.Diagnostics.Tracing.Etlx.TraceLog;

static void Print(object value) => Console.WriteLine(JsonSerializer.Serialize(value));

using var log = new TraceLog(TraceLog.CreateFromEventPipeDataFile(args[0]));
foreach (TraceEvent e in log.Events)
{
    List<string> stack = [];
    for (TraceCallStack frame = e.CallStack(); frame != null; frame = frame.Caller)
        stack.Add($"{frame.CodeAddress.ModuleName}!{frame.CodeAddress.FullMethodName}");
    Print(new { name = e.EventName, fields = e.PayloadNames.ToDictionary(name => name, name => $"{e.PayloadByName(name)}"), stack });
}

using var source = new EventPipeEventSource(args[0]);
source.NeedLoadedDotNetRuntimes();
source.Process();
foreach (var gc in source.Processes().SelectMany(process => process.LoadedDotNetRuntime()?.GC.GCs ?? []))
    Print(new { name = "collection", fields = new { gc.Generation, Reason = $"{gc.Reason}", Type = $"{gc.Type}", gc.PauseDurationMSec } });
Print(new { name = "end", fields = new { source.EventsLost } });
