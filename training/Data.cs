// JSON, regular expressions, reflection and emitted code.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Linq.Expressions;
using System.Reflection;
using System.Text.Json;
using System.Text.Json.Nodes;
using System.Text.Json.Serialization;
using System.Text.RegularExpressions;
using static Program;

static class Data
{
    enum State { Open, Paid }

    record Line(string Article, int Quantity, decimal Price);

    class Order
    {
        [JsonPropertyName("number")]
        public long Id { get; set; }
        public string Customer { get; set; } = "Zoë \"Z\"";
        public int Priority { get; init; }
        public int? Discount { get; set; } = 5;
        public bool Urgent { get; set; }
        public double Weight { get; set; } = 1.25;
        public State State { get; set; }
        public DateTime Placed { get; set; }
        public Guid Key { get; set; }
        public Order Previous { get; set; }
        public string[] Notes { get; set; } = { "fragile" };
        public List<string> Labels { get; set; } = new() { "gift" };
        public List<int> Shelves { get; set; } = new() { 1, 2 };
        public List<Line> Lines { get; set; } = new() { new("tea", 2, 3.5m) };
        public Dictionary<string, string> Extra { get; set; } = new() { ["a"] = "b" };
        public Dictionary<string, int> Stock { get; set; } = new() { ["tea"] = 9 };

        public int Count(int more) => Lines.Count + more;
    }

    public static void Json()
    {
        var order = new Order { Previous = new Order() };
        var relaxed = new JsonSerializerOptions(JsonSerializerDefaults.Web)
        {
            WriteIndented = true,
            AllowTrailingCommas = true,
            ReadCommentHandling = JsonCommentHandling.Skip,
            DefaultIgnoreCondition = JsonIgnoreCondition.WhenWritingNull,
            Converters = { new JsonStringEnumConverter() },
        };
        string text = JsonSerializer.Serialize(order);
        Use(JsonSerializer.Deserialize<Order>(text).Customer, JsonSerializer.Serialize(new { Name = "a", Size = 1 }),
            JsonSerializer.Deserialize<Order>("// order\n" + JsonSerializer.Serialize(order, relaxed), relaxed).Id,
            JsonSerializer.Deserialize<Dictionary<string, object>>(text).Count);
        using JsonDocument document = JsonDocument.Parse(text);
        JsonElement root = document.RootElement;
        Use(root.GetProperty("Customer").GetString(), root.GetProperty("Priority").GetInt32(), root.TryGetProperty("x", out _),
            root.GetProperty("Lines").EnumerateArray().Count(), root.EnumerateObject().Last().Name);
        JsonNode node = JsonNode.Parse(text);
        node["Priority"] = node["Priority"].GetValue<int>() + 1;
        Use(node.ToJsonString(), (string)node["Notes"][0]);
    }

    public static void Patterns()
    {
        const string Text = "id=42; name=Ada Lovelace; mail=ada@example.org";
        foreach (string pattern in new[] { @"^(?<key>\w+)=(\d{1,3});", @"[a-z]+@[^.\s]+\.(org|com)$", @"\s*;\s*", @"(?i)\bADA.*?e" })
        {
            var regex = new Regex(pattern);
            Match match = regex.Match(Text);
            Use(regex.IsMatch(Text), match.Groups[1].Value, match.Groups["key"].Success, regex.Matches(Text).Count,
                regex.Split(Text).Length, Regex.Replace(Text, pattern, "<$0>"));
        }
    }

    public static void Reflection()
    {
        Type type = typeof(Order);
        object order = Activator.CreateInstance(type);
        foreach (PropertyInfo property in type.GetProperties())
        {
            property.SetValue(order, property.GetValue(order));
            Use(property.PropertyType.FullName, property.GetCustomAttribute<JsonPropertyNameAttribute>()?.Name);
        }
        foreach (FieldInfo field in type.GetFields(BindingFlags.Instance | BindingFlags.NonPublic))
            Use(field.GetValue(order));
        for (int i = 0; i < 3; i++)
            Use(type.GetMethod("Count").Invoke(order, new object[] { i }));
        Use(Assembly.GetEntryAssembly().GetName().Version, type.Assembly.GetTypes().Length, type.Assembly.Location,
            Type.GetType("System.String"), typeof(List<>).MakeGenericType(type).GetInterfaces().Length);
    }

    public static void Emission()
    {
        Expression<Func<Order, bool>> test = order => order.Priority > 1 && order.Customer != null;
        Use(test.Compile()(new Order()));
    }
}
