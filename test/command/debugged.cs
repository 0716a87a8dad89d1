// What test_diagnostics.py steps through in gdb. It finds the lines by their comments.
// csc: -debug:embedded -optimize-
using System;

class Account : IGreeter
{
    public string Owner { get; init; }
    public DayOfWeek Opened = DayOfWeek.Friday;
    public Account Next;

    public string Greet(int times)
    { // greet
        return $"{Owner} x{times}";
    }
}

interface IGreeter
{
    string Greet(int times);
}

static class Program
{
    static int Twice(int value)
    {
        int doubled = value * 2; // twice
        return doubled;
    }

    static void Main()
    {
        try { ((string)null).Trim(); }
        catch (NullReferenceException) { }
        int count = 20;
        string text = "héllo";
        int[] numbers = [1, 2, 3];
        var account = new Account { Owner = "Ada" };
        account.Next = account;
        IGreeter greeter = account;
        count = count + 1; // first
        count = Twice(count); // second
        text = greeter.Greet(count); // third
        for (int i = 0; i < 1; i++)
            count += i;
        for (int i = 7; i < 8; i++)
            count += i; // loop
        Console.WriteLine($"{text} {count} {numbers.Length}");
    }
}
