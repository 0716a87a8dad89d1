// Files, streams and paths, all within a folder of its own.
using System;
using System.IO;
using System.Linq;
using System.Text;
using static Program;

static class Storage
{
    public static void Files()
    {
        string folder = Directory.CreateTempSubdirectory().FullName, path = Path.Combine(folder, "notes.txt");
        try
        {
            File.WriteAllText(path, "one\ntwo\n");
            File.AppendAllText(path, "three\n");
            File.WriteAllLines(path, File.ReadAllLines(path).ToList());
            File.WriteAllBytes(path, File.ReadAllBytes(path));
            Use(File.ReadAllText(path), File.ReadLines(path).Count(), File.Exists(path), new FileInfo(path).Length,
                File.GetLastWriteTimeUtc(path), Directory.Exists(folder));
            using (var writer = new StreamWriter(path, append: true))
                writer.WriteLine($"{4}");
            using (var reader = new StreamReader(File.OpenRead(path)))
                Use(reader.ReadLine(), reader.ReadToEnd());
            Directory.CreateDirectory(Path.Combine(folder, "a", "b"));
            File.Copy(path, path + ".copy");
            File.Move(path + ".copy", path + ".moved");
            File.WriteAllTextAsync(path, File.ReadAllTextAsync(path).Result).Wait();
            Use(Directory.GetFiles(folder, "*.txt", SearchOption.AllDirectories).Length,
                new DirectoryInfo(folder).EnumerateFileSystemInfos().Count());
            File.Delete(Path.GetTempFileName());
        }
        finally
        {
            Directory.Delete(folder, recursive: true);
        }
    }

    public static void Streams()
    {
        using var memory = new MemoryStream();
        using var writer = new BinaryWriter(memory, Encoding.UTF8, leaveOpen: true);
        writer.Write(1);
        writer.Write("text");
        memory.Position = 0;
        using var reader = new BinaryReader(memory);
        Use(reader.ReadInt32(), reader.ReadString(), memory.ToArray().Length, new StringReader("a\nb").ReadLine());
        memory.CopyTo(Stream.Null);
        Console.OpenStandardOutput().Write(memory.ToArray());
        new StringWriter().WriteLine("{0}", 1);
    }

    public static void Paths()
    {
        string path = Path.GetFullPath(Path.Join("a", "..", "b.c"));
        Use(Path.GetFileName(path), Path.GetExtension(path), Path.GetFileNameWithoutExtension(path),
            Path.GetDirectoryName(path), Path.ChangeExtension(path, "d"), Path.GetRelativePath("/", path));
    }
}
