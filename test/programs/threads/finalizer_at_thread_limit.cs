// A program that has met the limit on threads, and has caught the exception, must survive its first finalizable garbage.
// The limit here is RLIMIT_NPROC, which binds only a user other than root.
using System;
using System.Runtime.InteropServices;
using System.Threading;

static class FinalizerAtThreadLimit
{
    const int RlimitNproc = 6, Nobody = 65534;
    static object sink;

    sealed class Resource
    {
        ~Resource() => sink = null;
    }

    [DllImport("libc")]
    static extern int setrlimit(int resource, nuint[] limits);

    [DllImport("libc")]
    static extern int setuid(int user);

    static void Main()
    {
        Console.WriteLine("starting");
        var thread = new Thread(() => { });
        setuid(Nobody); // fails, harmlessly, unless the user is root
        setrlimit(RlimitNproc, [1, 1]);
        try
        {
            thread.Start();
        }
        catch (OutOfMemoryException)
        {
            Console.WriteLine("no more threads");
        }
        for (int i = 0; i < 1_000_000; i++)
        {
            sink = i % 1000 == 0 ? new Resource() : new byte[100];
        }
        Console.WriteLine("survived");
    }
}
