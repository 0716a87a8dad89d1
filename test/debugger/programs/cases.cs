// Expressions with the values that the compiler gives them. The tests have the debugger evaluate each text.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;

static class Cases
{
    static readonly List<(string Text, object Value)> all = [];

    public static void Add(object value, [CallerArgumentExpression(nameof(value))] string text = null) => all.Add((text, value));

    public static void Print() => all.ForEach(each => Console.WriteLine(each.Text));

    static string Check(int index, object value) =>
        Equals(all[index].Value, value) ? "same" : $"{value} ({value?.GetType()}), not {all[index].Value} ({all[index].Value?.GetType()})";
}
