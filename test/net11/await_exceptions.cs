// csc: -debug:portable
// Exceptions pass suspended methods as they pass running ones, and their traces name each method and line once.
using System;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

static class Program
{
    static bool suspends;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static async Task<int> Fail(Exception exception)
    {
        if (suspends)
            await Task.Yield();
        throw exception;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static async ValueTask<int> PassOn(Exception exception) => exception.Message.Length + await Fail(exception);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static async Task<int> CleanUp(Exception exception)
    {
        try { return 2 * await PassOn(exception); }
        finally { Console.WriteLine("finally"); }
    }

    static async Task AlwaysFails()
    {
        await Task.Delay(1);
        throw new TimeoutException();
    }

    static string Frames(StackTrace trace) => string.Join(" < ", trace.GetFrames()
        .Where(frame => frame.GetMethod().DeclaringType == typeof(Program))
        .Select(frame => $"{frame.GetMethod().Name}:{frame.GetFileLineNumber()}"));

    static bool Log(string text, bool answer)
    {
        Console.WriteLine(text);
        return answer;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static async Task Catch()
    {
        string state = "before";
        try
        {
            try
            {
                state = "inside";
                await CleanUp(new IOException("broken"));
                state = "after";
            }
            catch (ArgumentException) { state = "wrong"; }
        }
        catch (IOException exception) when (Log($"filter {state}", true))
        {
            Console.WriteLine($"{state} {exception.Message}: {Frames(new StackTrace(exception, true))}");
        }
    }

    static async Task<int> Retry()
    {
        for (int attempt = 1; ; attempt++)
        {
            try { return attempt < 4 ? await Fail(new IOException()) : attempt + await Task.Run(() => 10); }
            catch (IOException) { await Task.Yield(); }
            finally { await Task.Yield(); }
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static async Task<MethodBase> Itself()
    {
        Console.WriteLine(new StackTrace().GetFrame(0).GetMethod());
        await Task.Yield();
        Console.WriteLine(new StackTrace().GetFrame(0).GetMethod());
        return MethodBase.GetCurrentMethod();
    }

    static async Task Main()
    {
        foreach (bool mode in new[] { false, true })
        {
            suspends = mode;
            await Catch();
            Console.WriteLine(await Retry());
            using var source = new CancellationTokenSource();
            source.Cancel();
            Task[] tasks = [CleanUp(new OperationCanceledException(source.Token)), Fail(new IOException()), PassOn(null).AsTask()];
            await Task.WhenAll(tasks).ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
            Console.WriteLine(string.Join(" ", tasks.Select(task => $"{task.Status}/{task.Exception?.InnerException.GetType().Name}")));
        }
        for (int i = 0; i < 3; i++)
        {
            try { await AlwaysFails(); }
            catch (TimeoutException) { Console.WriteLine("timeout"); }
        }
        Console.WriteLine(await Itself() == typeof(Program).GetMethod(nameof(Itself), BindingFlags.NonPublic | BindingFlags.Static));
    }
}
