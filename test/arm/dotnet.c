/* The `dotnet` command, which a runtime pack lacks. hostfxr finds the frameworks beside the executable. */
int hostfxr_main(int argc, char **argv);

int main(int argc, char **argv)
{
    return hostfxr_main(argc, argv);
}
