// A large method grows hot once the process may map no more memory.
using System;
using System.Reflection.Emit;
using System.Runtime.InteropServices;
using System.Threading;

static class Program
{
    const int RlimitAddressSpace = 9;

    [DllImport("libc")] static extern int getrlimit(int resource, nuint[] limits);
    [DllImport("libc")] static extern int setrlimit(int resource, nuint[] limits);

    static Func<int, int> MakeLarge()
    {
        var method = new DynamicMethod("Large", typeof(int), [typeof(int)]);
        ILGenerator il = method.GetILGenerator();
        il.Emit(OpCodes.Ldarg_0);
        for (int i = 0; i < 30_000; i++)
        {
            il.Emit(OpCodes.Ldarg_0);
            il.Emit(OpCodes.Add);
        }
        il.Emit(OpCodes.Ret);
        return method.CreateDelegate<Func<int, int>>();
    }

    static void Main()
    {
        Func<int, int> large = MakeLarge();
        nuint[] usual = new nuint[2];
        getrlimit(RlimitAddressSpace, usual);
        setrlimit(RlimitAddressSpace, usual);
        nuint[] none = [0, usual[1]];
        long sum = large(0);
        Thread.Sleep(1);

        setrlimit(RlimitAddressSpace, none);
        for (int i = 0; i < 2000; i++)
            sum += large(1);
        Thread.Sleep(200);
        setrlimit(RlimitAddressSpace, usual);
        Console.WriteLine(sum);
    }
}
