// One method for each rule of the memory model. The tests beside this file read the instructions that they become.
using System.Runtime.CompilerServices;
using System.Threading;

class Ordering
{
    const MethodImplOptions Apart = MethodImplOptions.NoInlining;

    struct Pair
    {
        public object First, Second;
    }

    static class Lazy
    {
        public static int Value;
        static Lazy() => Value = 1;
    }

    static object shared;
    static Pair sharedPair;
    volatile int flag;
    volatile float ratio;
    int plain;
    long wide;
    object reference;
    Pair pair;

    [MethodImpl(Apart)] int PlainLoad() => plain;
    [MethodImpl(Apart)] void PlainStore(int value) => plain = value;
    [MethodImpl(Apart)] int VolatileLoad() => flag;
    [MethodImpl(Apart)] void VolatileStore(int value) => flag = value;
    [MethodImpl(Apart)] float VolatileFloatLoad() => ratio;
    [MethodImpl(Apart)] void VolatileFloatStore(float value) => ratio = value;
    [MethodImpl(Apart)] void StoreField(object value) => reference = value;
    [MethodImpl(Apart)] static void StoreStatic(object value) => shared = value;
    [MethodImpl(Apart)] static void StoreThroughRef(ref object slot, object value) => slot = value;
    [MethodImpl(Apart)] static void StoreElement(string[] array, string value) => array[0] = value;
    [MethodImpl(Apart)] void StoreStruct(ref Pair value) => pair = value;
    [MethodImpl(Apart)] static void StoreStaticStruct(ref Pair value) => sharedPair = value;
    [MethodImpl(Apart)] int Exchange(int value) => Interlocked.Exchange(ref plain, value);
    [MethodImpl(Apart)] long Add(long value) => Interlocked.Add(ref wide, value);
    [MethodImpl(Apart)] long CompareExchange(long value) => Interlocked.CompareExchange(ref wide, value, 0);
    [MethodImpl(Apart)] static int InitializeClass() => Lazy.Value;
    [MethodImpl(Apart)] static void FullFence() => Interlocked.MemoryBarrier();
    [MethodImpl(Apart)] static void ReadBarrier() => Volatile.ReadBarrier();
    [MethodImpl(Apart)] static void WriteBarrier() => Volatile.WriteBarrier();

    static void Main()
    {
        var o = new Ordering();
        o.PlainStore(o.PlainLoad());
        o.VolatileStore(o.VolatileLoad());
        o.VolatileFloatStore(o.VolatileFloatLoad());
        o.StoreField(o);
        StoreStatic(o);
        StoreThroughRef(ref o.reference, o);
        StoreElement(new string[1], "");
        o.StoreStruct(ref sharedPair);
        StoreStaticStruct(ref o.pair);
        o.CompareExchange(o.Add(o.Exchange(1)));
        InitializeClass();
        FullFence();
        ReadBarrier();
        WriteBarrier();
    }
}
