// An object can claim interfaces at run time, and name the interface that implements them for it.
using System;
using System.Runtime.InteropServices;

object willing = new Chameleon(true), unwilling = new Chameleon(false);
Console.WriteLine($"is: {willing is IGreeter} {unwilling is IGreeter} {willing is IDisposable}");
Console.WriteLine($"reflection: {typeof(IGreeter).IsInstanceOfType(willing)} {typeof(IGreeter).IsInstanceOfType(unwilling)}");
for (int i = 0; i < 2; i++)
    Console.WriteLine($"call: {((IGreeter)willing).Greet("world")}");
Console.WriteLine($"generic call: {((IGreeter)willing).Name<int>()}");
Func<string, string> greet = ((IGreeter)willing).Greet;
Console.WriteLine($"delegate: {greet("again")}");
try { _ = (IGreeter)unwilling; }
catch (InvalidCastException e) { Console.WriteLine($"cast: {e.Message}"); }

interface IGreeter
{
    string Greet(string whom);
    string Name<T>();
}

[DynamicInterfaceCastableImplementation]
interface IGreeterImplementation : IGreeter
{
    string IGreeter.Greet(string whom) => $"{GetType().Name} greets {whom}";
    string IGreeter.Name<T>() => typeof(T).Name;
}

class Chameleon(bool willing) : IDynamicInterfaceCastable
{
    public bool IsInterfaceImplemented(RuntimeTypeHandle type, bool mustSucceed) =>
        willing && type.Equals(typeof(IGreeter).TypeHandle);

    public RuntimeTypeHandle GetInterfaceImplementation(RuntimeTypeHandle type) => typeof(IGreeterImplementation).TypeHandle;
}
