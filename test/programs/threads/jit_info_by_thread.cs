// JitInfo's figures for one thread count only what that thread has compiled.
using System;
using System.Reflection.Emit;
using System.Runtime;
using System.Threading;

const int Methods = 1000;
long ownBefore = JitInfo.GetCompiledMethodCount(true), allBefore = JitInfo.GetCompiledMethodCount();
long workers = 0, workersBytes = 0;
TimeSpan workersTime = default;
var worker = new Thread(() =>
{
    for (int i = 0; i < Methods; i++)
    {
        var method = new DynamicMethod("Constant", typeof(int), []);
        ILGenerator il = method.GetILGenerator();
        il.Emit(OpCodes.Ldc_I4, i);
        il.Emit(OpCodes.Ret);
        method.CreateDelegate<Func<int>>()();
    }
    workers = JitInfo.GetCompiledMethodCount(true);
    workersBytes = JitInfo.GetCompiledILBytes(true);
    workersTime = JitInfo.GetCompilationTime(true);
});
worker.Start();
worker.Join();
long own = JitInfo.GetCompiledMethodCount(true) - ownBefore;
Console.WriteLine($"the worker has them: {workers >= Methods && workersBytes >= Methods && workersTime > TimeSpan.Zero}");
Console.WriteLine($"the process has them: {JitInfo.GetCompiledMethodCount() - allBefore >= Methods}");
Console.WriteLine($"the main thread has them: {own >= Methods}");
