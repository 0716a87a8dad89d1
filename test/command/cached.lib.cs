// The library of cached.cs. Each symbol makes another build of it, which changes what the program's own code must be.
using System;

public struct Pair
{
#if WIDER
    public long Before;
#endif
    public int First, Second;
}

public struct Holder { public Pair Pair; public byte After; }

#if WIDER
public enum Level : long { Low = 1 }
#else
public enum Level : byte { Low = 1 }
#endif

public interface IMarked { }

#if MARKED
public interface IShape : IMarked { }
#else
public interface IShape { }
#endif

public class Animal
{
#if OVERRIDDEN
    public virtual string Earlier() => "earlier";
    public string Field = "field";
#endif
    public virtual string Sound() => "silence";
    public string Kind() => "animal";
}

public class Dog : Animal
{
#if OVERRIDDEN
    public new string Kind() => "dog";
#endif
}

public static class Library
{
#if MARKED
    static Library() => Console.WriteLine("initialized");
#endif
    public static int Constant() => 0x11223344;

    public static int Step(int value) =>
#if OVERRIDDEN
        value + 2;
#else
        value + 1;
#endif
}
