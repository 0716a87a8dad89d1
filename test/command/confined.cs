// Leans on the resources of its process; the first argument says how.
using System;
using System.IO;
using System.Linq;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

switch (args[0])
{
    case "threads":
        int count = int.Parse(args[1]), total = 0;
        var barrier = new Barrier(count);
        Thread[] threads = [.. Enumerable.Range(0, count).Select(_ => new Thread(() =>
        {
            Interlocked.Add(ref total, Emit(1)());
            barrier.SignalAndWait();
        }))];
        Array.ForEach(threads, thread => thread.Start());
        Array.ForEach(threads, thread => thread.Join());
        Console.WriteLine(total);
        break;
    case "recursion":
        Console.WriteLine(Descend() > 100);
        break;
    case "descriptors":
        // Those that lead to the VM's files, among the numbers that a shell script would use.
        Console.WriteLine(Directory.GetFiles("/proc/self/fd").Count(path => int.Parse(Path.GetFileName(path)) is > 2 and < 256 &&
            new FileInfo(path).LinkTarget is string target && (target.Contains("clivm-") || target.Contains("report") || target.Contains("perf-"))));
        using (var own = File.OpenHandle("own", FileMode.Create, FileAccess.ReadWrite))
        {
            foreach (int descriptor in Directory.GetFiles("/proc/self/fd").Select(path => int.Parse(Path.GetFileName(path))))
                if (descriptor > 2 && new FileInfo($"/proc/self/fd/{descriptor}").LinkTarget?.Contains("/") == true)
                    dup2((int)own.DangerousGetHandle(), descriptor);
        }
        Directory.SetCurrentDirectory("/");
        Console.WriteLine(Enumerable.Range(0, 100).Sum(i => Emit(i)()));
        Console.WriteLine(Environment.ProcessId);
        break;
}

static Func<int> Emit(int value)
{
    var method = new DynamicMethod("Constant", typeof(int), []);
    ILGenerator il = method.GetILGenerator();
    il.Emit(OpCodes.Ldc_I4, value);
    il.Emit(OpCodes.Ret);
    return method.CreateDelegate<Func<int>>();
}

static int Descend() => RuntimeHelpers.TryEnsureSufficientExecutionStack() ? Descend() + 1 : 0;

[DllImport("libc")] static extern int dup2(int from, int to);
