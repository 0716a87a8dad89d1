// Forks a child that slow_child.c stops at once. The parent has its code pitched and compiles other code, and only
// then lets the child return into the method that forked. Prints the parent's id and the child's exit status.
using System;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

const int UntilStopped = 2, Continue = 18;
int child = Split();
waitpid(child, out _, UntilStopped);
for (int i = 0; i < 3; i++)
{
    GC.KeepAlive(Enumerable.Range(0, 100).GroupBy(n => n % 7).OrderBy(g => g.Sum()).Select(g => $"{g.Average():F2}").ToList());
    GC.Collect();
}
kill(child, Continue);
waitpid(child, out int status, 0);
Console.WriteLine($"{Environment.ProcessId} {status >> 8}");

[MethodImpl(MethodImplOptions.NoInlining)]
static int Split()
{
    int child = fork();
    if (child == 0)
        _exit(42);
    return child;
}

[DllImport("libc")] static extern int fork();
[DllImport("libc")] static extern int kill(int pid, int signal);
[DllImport("libc")] static extern int waitpid(int pid, out int status, int options);
[DllImport("libc")] static extern void _exit(int status);
