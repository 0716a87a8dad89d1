public class Optional
{
    public static int Count = 7;
    public static string Name() => "found";
}

public struct Pair { public int A, B; }
