/* A C program that calls a C# method through the standard hosting API of .NET. Nothing in it names clivm: it runs on
 * clivm under `clivm --with`, or with DOTNET_ROOT set to a folder from `clivm --make-root`.
 *
 * Usage: host plugin.runtimeconfig.json /absolute/path/plugin.dll. `make example-embed` builds and runs it. */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>

#include <coreclr_delegates.h>
#include <hostfxr.h>
#include <nethost.h>

static int fail(const char *step, int status)
{
    fprintf(stderr, "host: %s failed with %#x\n", step, (unsigned)status);
    return 1;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: host RUNTIMECONFIG ASSEMBLY\n", stderr);
        return 2;
    }

    char path[PATH_MAX];
    size_t size = sizeof path;
    int status = get_hostfxr_path(path, &size, NULL);
    void *hostfxr = status == 0 ? dlopen(path, RTLD_NOW) : NULL;
    if (!hostfxr)
        return fail("loading hostfxr", status);
    hostfxr_initialize_for_runtime_config_fn initialize = dlsym(hostfxr, "hostfxr_initialize_for_runtime_config");
    hostfxr_get_runtime_delegate_fn get_delegate = dlsym(hostfxr, "hostfxr_get_runtime_delegate");
    hostfxr_close_fn close_context = dlsym(hostfxr, "hostfxr_close");

    hostfxr_handle context;
    if ((status = initialize(argv[1], NULL, &context)) != 0)
        return fail("hostfxr_initialize_for_runtime_config", status);
    load_assembly_and_get_function_pointer_fn load;
    status = get_delegate(context, hdt_load_assembly_and_get_function_pointer, (void **)&load);
    close_context(context);
    if (status != 0)
        return fail("hostfxr_get_runtime_delegate", status);

    int (*add)(int a, int b);
    if ((status = load(argv[2], "Plugin, plugin", "Add", UNMANAGEDCALLERSONLY_METHOD, NULL, (void **)&add)) != 0)
        return fail("load_assembly_and_get_function_pointer", status);
    printf("2 + 40 = %d\n", add(2, 40));
    return 0;
}
