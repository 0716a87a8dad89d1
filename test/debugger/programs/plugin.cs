public static class Plugin
{
    public static int Twice(int number)
    {
        return number * 2; // plugin
    }
}
