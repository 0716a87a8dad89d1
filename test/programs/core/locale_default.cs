// The default culture and en-US, before and after anything else has been asked of ICU.
using System;
using System.Globalization;

Console.WriteLine($"default: '{CultureInfo.CurrentCulture.Name}' '{CultureInfo.CurrentUICulture.Name}' {1234.5:N1}");
foreach (string name in new[] { "en-US", "EN-us", "en", "de-AT" })
{
    var culture = new CultureInfo(name);
    Console.WriteLine($"{culture.Name}: {culture.IsNeutralCulture} '{culture.Parent.Name}' {culture.LCID} {culture.EnglishName}");
}
Console.WriteLine(new RegionInfo("en-US").TwoLetterISORegionName + " " + 1234.5.ToString("C", new CultureInfo("en-US")));
