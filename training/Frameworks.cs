// What libraries lean on: expression trees, `dynamic`, emitted types, attributes, converters, and the less common
// collections and streams.
using System;
using System.Collections.Concurrent;
using System.Collections.Frozen;
using System.Collections.Generic;
using System.Collections.Immutable;
using System.Collections.ObjectModel;
using System.ComponentModel;
using System.ComponentModel.DataAnnotations;
using System.Diagnostics;
using System.Diagnostics.Metrics;
using System.Dynamic;
using System.Globalization;
using System.Linq;
using System.Linq.Expressions;
using System.Reflection;
using System.Reflection.Emit;
using System.Threading.Channels;
using System.Threading.Tasks;
using System.Xml.Linq;
using static Program;

static class Frameworks
{
    public interface IStore { string Find(int key, ref string note); }

    [DisplayName("item"), Serializable]
    public class Item
    {
        [Required, StringLength(9)] public string Name { get; set; } = "tea";
        [Range(0, 99), DefaultValue(1)] public int Count { get; set; } = 2;
        public decimal? Price { get; set; } = 1.5m;
        public DayOfWeek Day = DayOfWeek.Friday;
        public List<Item> Parts { get; } = new();
        public event EventHandler Changed { add { } remove { } }
        public T Echo<T>(T value) where T : class => value;
    }

    public static void Trees()
    {
        int limit = 1;
        Expression<Func<Item, object>> query = item => item.Count > limit && !item.Name.StartsWith("x") || item.Price == null
            ? new { item.Name, Total = item.Parts.Where(part => part.Day != DayOfWeek.Monday).Sum(part => part.Price * 2) }
            : new object[] { new Item { Name = item.Name ?? "none", Parts = { item } }, -item.Count, item is IStore };
        ParameterExpression input = Expression.Parameter(typeof(object), "input"), local = Expression.Variable(typeof(Item));
        LabelTarget end = Expression.Label(typeof(object));
        var setter = Expression.Lambda<Func<object, object>>(Expression.Block(
            new[] { local },
            Expression.Assign(local, Expression.Convert(input, typeof(Item))),
            Expression.TryCatchFinally(
                Expression.Block(typeof(void), Expression.Assign(Expression.Property(local, "Count"), Expression.Constant(3))),
                Expression.Empty(), Expression.Catch(typeof(Exception), Expression.Rethrow())),
            Expression.IfThen(Expression.Equal(local, Expression.Default(typeof(Item))),
                Expression.Throw(Expression.New(typeof(InvalidOperationException)))),
            Expression.Return(end, Expression.Invoke(query, local)),
            Expression.Label(end, Expression.Constant(null))), input);
        Use(query, setter.Compile()(new Item()), query.Compile(true)(new Item()),
            new[] { new Item() }.AsQueryable().Where(item => item.Count > 0).OrderBy(item => item.Name).Select(item => item.Name).First());

        dynamic bag = new ExpandoObject(), known = new Item();
        bag.Name = known.Name;
        known.Count = known.Count + 1;
        Use((string)bag.Name, (object)known.Echo("text"), (object)known.Parts.Count, (bool)(known.Name == "tea"));
    }

    public static void Proxies()
    {
        ModuleBuilder module = AssemblyBuilder.DefineDynamicAssembly(new("Proxies"), AssemblyBuilderAccess.Run).DefineDynamicModule("Proxies");
        TypeBuilder type = module.DefineType("Proxy", TypeAttributes.Public, typeof(object), new[] { typeof(ICloneable) });
        type.SetCustomAttribute(new(typeof(DisplayNameAttribute).GetConstructor(new[] { typeof(string) }), new object[] { "proxy" }));
        FieldBuilder field = type.DefineField("target", typeof(List<string>), FieldAttributes.Private);
        type.DefineDefaultConstructor(MethodAttributes.Public);
        MethodBuilder generic = type.DefineMethod("Pass", MethodAttributes.Public);
        GenericTypeParameterBuilder parameter = generic.DefineGenericParameters("T")[0];
        generic.SetSignature(parameter, null, null, new Type[] { parameter }, null, null);
        generic.DefineParameter(1, ParameterAttributes.None, "value");
        ILGenerator il = generic.GetILGenerator();
        il.Emit(OpCodes.Ldarg_1);
        il.Emit(OpCodes.Ret);
        MethodBuilder clone = type.DefineMethod("Clone", MethodAttributes.Public | MethodAttributes.Virtual, typeof(object), Type.EmptyTypes);
        il = clone.GetILGenerator();
        LocalBuilder local = il.DeclareLocal(typeof(object));
        il.BeginExceptionBlock();
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Newobj, typeof(List<string>).GetConstructor(Type.EmptyTypes));
        il.Emit(OpCodes.Stfld, field);
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Ldstr, "clone");
        il.Emit(OpCodes.Call, generic.MakeGenericMethod(typeof(string)));
        il.Emit(OpCodes.Stloc, local);
        il.BeginFinallyBlock();
        il.EndExceptionBlock();
        il.Emit(OpCodes.Ldloc, local);
        il.Emit(OpCodes.Ret);
        type.DefineMethodOverride(clone, typeof(ICloneable).GetMethod("Clone"));
        type.DefineProperty("Copy", PropertyAttributes.None, typeof(object), null).SetGetMethod(clone);
        Use(((ICloneable)Activator.CreateInstance(type.CreateType())).Clone(), DispatchProxy.Create<IStore, Forwarder>() != null);
    }

    public class Forwarder : DispatchProxy
    {
        protected override object Invoke(MethodInfo method, object[] arguments) => null;
    }

    public static void Models()
    {
        var item = new Item();
        foreach (MemberInfo member in typeof(Item).GetMembers(BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.Instance))
            Use(member, member.GetCustomAttributesData().Count, Attribute.GetCustomAttributes(member, true).Length, member.IsDefined(typeof(RequiredAttribute)));
        Use(Validator.TryValidateObject(item, new(item), new List<ValidationResult>(), true), TypeDescriptor.GetProperties(item).Count,
            TypeDescriptor.GetConverter(typeof(int)).ConvertFromInvariantString("1"), TypeDescriptor.GetConverter(typeof(TimeSpan)).ConvertFromInvariantString("0:01"),
            new NullabilityInfoContext().Create(typeof(Item).GetProperty("Name")).ReadState, typeof(Forwarder).GetInterfaces().Length,
            typeof(List<int>).GetInterfaceMap(typeof(IList<int>)).TargetMethods.Length, Type.GetType(typeof(List<Item>).AssemblyQualifiedName),
            Convert.ChangeType("2.5", typeof(decimal), CultureInfo.InvariantCulture), AppDomain.CurrentDomain.GetAssemblies()[1].GetName().Version,
            typeof(Item).Assembly.GetTypes().Length, new StackTrace(true).ToString().Length, new Uri("https://example.org/a?b=c").Query);
    }

    public static void Containers()
    {
        string[] words = { "b", "a", "c", "a" };
        var counts = new ConcurrentDictionary<Type, object>();
        counts.AddOrUpdate(typeof(int), 1, (_, old) => old);
        Channel<object> channel = Channel.CreateBounded<object>(2);
        channel.Writer.WriteAsync(1).AsTask().Wait();
        channel.Writer.Complete();
        Use(words.ToImmutableArray().Add("d").Length, words.ToImmutableList().Remove("a").Count, words.ToImmutableHashSet().Contains("a"),
            words.Distinct().ToImmutableDictionary(word => word, word => (object)word).SetItem("e", 1).Count,
            words.ToFrozenSet(StringComparer.OrdinalIgnoreCase).Contains("A"), new SortedDictionary<string, object> { ["a"] = 1, ["b"] = 2 }.Keys.First(),
            new SortedSet<string>(words).Max, new LinkedList<object>(words).Last.Value, new ReadOnlyCollection<string>(words).IndexOf("c"),
            new ConcurrentBag<object>(words).Count, new ConcurrentStack<object>(words).TryPop(out _), counts.GetOrAdd(typeof(long), type => type),
            channel.Reader.ReadAllAsync().ToBlockingEnumerable().Count(), new Lazy<object>(() => 1).Value);
    }

    public static void Services()
    {
        using var source = new ActivitySource("training");
        using var listener = new ActivityListener { ShouldListenTo = _ => true, Sample = (ref ActivityCreationOptions<ActivityContext> _) => ActivitySamplingResult.AllData };
        ActivitySource.AddActivityListener(listener);
        using (Activity activity = source.StartActivity("step"))
            activity.SetTag("key", "value");
        using var meter = new Meter("training");
        meter.CreateCounter<long>("count").Add(1);
        meter.CreateHistogram<double>("time").Record(1);
        XDocument document = XDocument.Parse("<?xml version='1.0'?><a b='c'><!-- d --><e>f &amp; g</e></a>");
        document.Root.Add(new XElement("h", new XAttribute("i", 1)));
        Use(document, document.Descendants("e").First().Value);
    }
}
