#include "cmd/build_servers.h"

#include "vm/base/checksum.h"
#include "vm/interop/library.h"
#include "vm/runtime/stack.h"
#include "vm/types/module.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define SALT_VARIABLE "MSBUILDNODEHANDSHAKESALT"

/* The shim's Passwd, of which Environment.UserName reads only the first field; and SystemNative_GetPwUidR. */
typedef struct {
    const char *name;
} UserEntry;
typedef int32_t FindUser(uint32_t user, UserEntry *entry, char *buffer, int32_t buffer_bytes);

static struct {
    const char *user_name;
    FindUser *_Atomic find_user;
    void *(*earlier_interposer)(const char *symbol, void *function);
} client;

void build_servers_name(const char *runtime, const char *vm_options)
{
    struct stat status = {0};
    stat(runtime, &status);
    uint64_t identity[] = {status.st_dev, status.st_ino, (uint64_t)status.st_mtime, geteuid()};
    char salt[sizeof "clivm-0123456789abcdef"];
    (void)snprintf(salt, sizeof salt, "clivm-%016" PRIx64,
                   checksum_add_string(checksum_add(0, identity, sizeof identity), vm_options));
    setenv(SALT_VARIABLE, salt, true);
}

static bool find_caller_of_corelib(const Activation *activation, void *caller)
{
    if (method_module(activation->method) == corelib)
        return true;
    *(Method **)caller = activation->method;
    return false;
}

/* Native mode. */
static bool is_naming_server(void)
{
    static const struct {
        const char *type, *method;
    } namers[] = {{"BuildServerConnection", "GetPipeName"}, {"PipeName", "ComputeDefault"}};
    Method *caller = NULL;
    bool is_namer = false;
    thread_enter_managed();
    stack_walk(current_thread, find_caller_of_corelib, (void *)&caller);
    for (size_t i = 0; caller && i < COUNT_OF(namers); i++)
        is_namer |= string_equals(type_name(caller->owner), namers[i].type) &&
                    string_equals(method_name(caller), namers[i].method);
    thread_enter_native();
    return is_namer;
}

static int32_t find_user(uint32_t user, UserEntry *entry, char *buffer, int32_t buffer_bytes)
{
    if (!is_naming_server())
        return client.find_user(user, entry, buffer, buffer_bytes);
    entry->name = client.user_name;
    return 0;
}

static void *interpose(const char *symbol, void *function)
{
    if (!string_equals(symbol, "SystemNative_GetPwUidR"))
        return client.earlier_interposer ? client.earlier_interposer(symbol, function) : function;
    client.find_user = (FindUser *)function;
    return (void *)find_user;
}

void build_servers_join(void)
{
    const char *salt = getenv(SALT_VARIABLE);
    if (!salt || client.user_name)
        return;
    client.user_name = checked_strdup(salt);
    client.earlier_interposer = library_interposer;
    library_interposer = interpose;
}
