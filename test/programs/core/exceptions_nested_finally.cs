// Finally blocks within handlers, entered by leave and by the unwinder, and nested too deeply to copy at each level.
using System;

static class Program
{
    static void Step(ref string trail, int level, int failing)
    {
        trail += (char)('a' + level);
        if ((failing >> level & 1) != 0)
            throw new FormatException(level.ToString());
    }

    static int Deep(ref string trail, int failing)
    {
        int count = 0;
        try { Step(ref trail, 0, failing); } finally { count++;
        try { Step(ref trail, 1, failing); } finally { count++;
        try { Step(ref trail, 2, failing); } finally { count++;
        try { Step(ref trail, 3, failing); } finally { count++;
        try { Step(ref trail, 4, failing); } finally { count++;
        try { Step(ref trail, 5, failing); } finally { count++;
        try { Step(ref trail, 6, failing); } finally { count++;
        try { Step(ref trail, 7, failing); } finally { count++;
        try { Step(ref trail, 8, failing); } finally { count++;
        try { Step(ref trail, 9, failing); } finally { count++;
        try { Step(ref trail, 10, failing); } finally { count++;
        try { Step(ref trail, 11, failing); } finally { count++;
        try { Step(ref trail, 12, failing); } finally { count++;
        try { Step(ref trail, 13, failing); } finally { count++;
        try { Step(ref trail, 14, failing); } finally { count++;
        try { Step(ref trail, 15, failing); } finally { count++;
        try { Step(ref trail, 16, failing); } finally { count++;
        try { Step(ref trail, 17, failing); } finally { count++;
        try { Step(ref trail, 18, failing); } finally { count++;
        try { Step(ref trail, 19, failing); } finally { count++;
        try { Step(ref trail, 20, failing); } finally { count++;
        try { Step(ref trail, 21, failing); } finally { count++;
        try { Step(ref trail, 22, failing); } finally { count++;
        try { Step(ref trail, 23, failing); } finally { count++;
        }}}}}}}}}}}}}}}}}}}}}}}}
        return count;
    }

    static int SeveralExits(ref string trail, int failing)
    {
        int count = 0;
        try { Step(ref trail, 0, failing); }
        catch (FormatException)
        {
            for (int turn = 0; turn < 4; turn++)
            {
                try
                {
                    if (turn == 0) continue;
                    Step(ref trail, turn, failing);
                    if (turn == 2) return count + 100;
                }
                finally { count += 7; trail += count; }
            }
        }
        finally
        {
            try { try { Step(ref trail, 3, failing); throw new FormatException("always"); } finally { count++; trail += count; } }
            catch (FormatException) when ((failing & 8) == 0) { trail += "!"; }
        }
        return count;
    }

    delegate int Work(ref string trail, int failing);

    static void Run(Work work, int failing)
    {
        string trail = "";
        try { Console.WriteLine($"{work(ref trail, failing)} after {trail}"); }
        catch (FormatException e) { Console.WriteLine($"failure {e.Message} after {trail}"); }
    }

    static void Main()
    {
        foreach (int failing in new[] { 0, 1, 2, 0x800000, 0x10204, 0xFFFFFF })
            Run(Deep, failing);
        for (int failing = 0; failing < 16; failing++)
            Run(SeveralExits, failing);
    }
}
