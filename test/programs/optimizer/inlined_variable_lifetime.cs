// An inlined method's variable does not keep its object alive after the call, even if its address was taken.
using System;
using System.Runtime.CompilerServices;

class Holder
{
    public object Item = new object();
}

static class Program
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static WeakReference Watch(ref object item) => new WeakReference(item);

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    static WeakReference WatchCopy(object item) => Watch(ref item);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static bool Survives(Holder holder)
    {
        WeakReference watcher = WatchCopy(holder.Item);
        holder.Item = null;
        GC.Collect();
        return watcher.IsAlive;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static Holder Make() => new Holder();

    static void Main() => Console.WriteLine(Survives(Make()));
}
