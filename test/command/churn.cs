// Makes and drops COUNT things of one KIND, on two threads, for test_unloading.py: churn KIND COUNT PLUGIN.
using System;
using System.Collections.Generic;
using System.Linq.Expressions;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.Loader;
using System.Threading;
using System.Threading.Tasks;

Action<int> step = args[0] switch { "context" => Context, "assembly" => Emit, "method" => Compile, _ => Start };
Parallel.For(0, int.Parse(args[1]), new() { MaxDegreeOfParallelism = 2 }, step);
for (int i = 0; i < 8; i++)
    Collect();

static void Collect()
{
    GC.Collect();
    GC.WaitForPendingFinalizers();
}

void Context(int i)
{
    var context = new AssemblyLoadContext(null, isCollectible: true);
    Expect(30, (int)context.LoadFromAssemblyPath(args[2]).GetType("Plugin").GetMethod("Work").Invoke(null, null));
    context.Unload();
}

static void Emit(int i)
{
    Type type = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Passing"), AssemblyBuilderAccess.RunAndCollect)
        .DefineDynamicModule("Passing").DefineType($"T{i}").CreateType();
    var list = (System.Collections.IList)Activator.CreateInstance(typeof(List<>).MakeGenericType(type));
    list.Add(Activator.CreateInstance(type));
    Expect(i, int.Parse(list[0].ToString()[1..]));
}

static void Compile(int i) => Expect(i, Expression.Lambda<Func<int>>(Expression.Constant(i)).Compile()());

static void Start(int i)
{
    var thread = new Thread(() => Random.Shared.Next());
    thread.Start();
    thread.Join();
    if (i % 200 == 0)
        Collect(); // A thread's id is in use until its object is finalized.
}

static void Expect(int wanted, int actual)
{
    if (wanted != actual)
        throw new InvalidOperationException($"{actual} is not {wanted}");
}
