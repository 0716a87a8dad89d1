#include "vm/debugger/modules.h"

#include "vm/base/path.h"
#include "vm/debugger/breakpoints.h"
#include "vm/debugger/eval/members.h"
#include "vm/debugger/session.h"
#include "vm/jit/import/import.h"

static struct {
    Arena arena;
    VECTOR(Module *) list;
} announced;

/* ---- The user's code ---- */

static bool is_users_own(Module *module)
{
    Module *program = host_entry_module();
    return module != corelib && module_pdb(module) &&
           (!session.just_my_code || import_is_debug_build(module) || !program || !import_is_debug_build(program));
}

static bool is_marked(const Module *module, Token token)
{
    return debugger_attribute(module, token, "DebuggerHiddenAttribute").size ||
           debugger_attribute(module, token, "DebuggerStepThroughAttribute").size ||
           (session.just_my_code && debugger_attribute(module, token, "DebuggerNonUserCodeAttribute").size);
}

bool method_is_marked_as_not_own(const Module *module, Token method)
{
    enum { MAX_NESTING = 64 }; /* a corrupt image may have a cycle */
    Token token = method;
    for (uint32_t depth = 0; token && depth < MAX_NESTING; depth++, token = metadata_owner(module->image, token))
        if (is_marked(module, token))
            return true;
    return false;
}

bool method_is_users_own(const Method *method)
{
    SequencePoint first;
    return method_find_statement(method, 0, &first) && is_users_own(method_module(method)) &&
           !method_is_marked_as_not_own(method_module(method), method->token);
}

bool method_find_statement(const Method *method, uint32_t il_offset, SequencePoint *statement)
{
    const Image *pdb = method->kind == METHOD_DEFINED ? module_pdb(method_module(method)) : NULL;
    if (!pdb)
        return false;
    bool found = false;
    for (PointReader points = pdb_points(pdb, method->token); pdb_next_point(&points);) {
        bool is_past = points.point.il_offset > il_offset;
        if (is_past && found)
            break;
        *statement = points.point;
        statement->is_hidden |= is_past;
        found = points.has_visible;
    }
    return found;
}

/* ---- Source files ---- */

static bool is_separator(char letter)
{
    return letter == '/' || letter == '\\';
}

/* The length of `folder` without its last separators, if `path` lies in it; otherwise -1. */
static ptrdiff_t match_folder(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    while (length && is_separator(folder[length - 1]))
        length--;
    for (size_t i = 0; i < length; i++)
        if (path[i] != folder[i] && !(is_separator(path[i]) && is_separator(folder[i])))
            return -1;
    return !path[length] || is_separator(path[length]) ? (ptrdiff_t)length : -1;
}

/* The longest folder that matches is replaced, and the rest takes the separators of the new one. */
void modules_source_path(Text *path, const Image *pdb, Token document)
{
    Text built = {0};
    pdb_format_document(&built, pdb, document);
    const char *from, *replacement = NULL;
    const json_t *to;
    ptrdiff_t longest = -1;
    json_object_foreach(session.source_map, from, to)
    {
        ptrdiff_t length = match_folder(text_string(&built), from);
        if (length > longest && json_is_string(to)) {
            longest = length;
            replacement = json_string_value(to);
        }
    }
    const char *rest = text_string(&built) + MAX(longest, 0);
    if (replacement) {
        char separator = strchr(replacement, '\\') ? '\\' : '/';
        text_add_bytes(path, replacement, (size_t)match_folder(replacement, replacement));
        for (; *rest; rest++)
            text_add_bytes(path, is_separator(*rest) ? &separator : rest, 1);
    }
    text_add(path, rest);
    text_free(&built);
}

/* ---- Telling the client ---- */

static void explain_missing_pdb(Text *text, const Module *module)
{
    text_format(text, "%s has no symbols: ", module->name);
    pdb_explain_absence(text, module->image);
    text_add(text, ".");
}

void modules_explain_symbols(Text *text)
{
    for (uint32_t i = 0; i < announced.list.count; i++) {
        Module *module = announced.list.items[i];
        if (!module_pdb(module) && (module == host_entry_module() || import_is_debug_build(module))) {
            text_add(text, " ");
            explain_missing_pdb(text, module);
        }
    }
}

static json_t *describe(uint32_t index)
{
    Module *module = announced.list.items[index];
    Text status = {0};
    if (module_pdb(module))
        text_add(&status, "Symbols loaded.");
    else
        explain_missing_pdb(&status, module);
    json_t *description =
        json_pack("{si so so* sb sb so}", "id", (int)index + 1, "name",
                  dap_string(module->path ? path_file_name(module->path) : module->name), "path",
                  module->path ? dap_string(module->path) : NULL, "isOptimized", !import_is_debug_build(module),
                  "isUserCode", is_users_own(module), "symbolStatus", dap_string(text_string(&status)));
    text_free(&status);
    return description;
}

/* Nobody expects symbols for an optimized library. */
static void warn_of_symbols(Module *module)
{
    bool is_debug_build = import_is_debug_build(module);
    Text text = {0};
    if (!module_pdb(module) && (is_debug_build || module == host_entry_module())) {
        explain_missing_pdb(&text, module);
        session_warn("%s Its breakpoints and steps need a portable PDB of the same build, beside it or embedded.",
                     text.data);
    } else if (!is_debug_build && is_users_own(module)) {
        session_warn(
            "%s is an optimized build: the compiler has left out some variables and lines. Build it in the Debug "
            "configuration to have them all.",
            module->name);
    }
    text_free(&text);
}

void modules_announce(Module *module)
{
    if (!session.is_connected || module->dynamic)
        return;
    lock_acquire(&session.lock);
    bool is_new = session.is_connected;
    for (uint32_t i = 0; i < announced.list.count && is_new; i++)
        is_new = announced.list.items[i] != module;
    if (is_new) {
        VECTOR_PUSH(&announced.arena, announced.list, module);
        session_send(
            dap_event("module", json_pack("{ss so}", "reason", "new", "module", describe(announced.list.count - 1))));
        warn_of_symbols(module);
        breakpoints_bind(module);
    }
    lock_release(&session.lock);
}

void modules_announce_all(void)
{
    SCOPED_ARENA(arena);
    uint32_t count;
    Module **modules = assembly_list(&arena, &count);
    for (uint32_t i = 0; i < count; i++)
        modules_announce(modules[i]);
}

json_t *modules_list(const json_t *request)
{
    const json_t *arguments = json_object_get(request, "arguments");
    uint32_t start = (uint32_t)dap_int(arguments, "startModule", 0),
             most = (uint32_t)dap_int(arguments, "moduleCount", 0);
    json_t *list = json_array();
    lock_acquire(&session.lock);
    uint32_t count = announced.list.count;
    for (uint32_t i = start; i < count && (!most || i - start < most); i++)
        json_array_append_new(list, describe(i));
    lock_release(&session.lock);
    return dap_response(request, json_pack("{so si}", "modules", list, "totalModules", (int)count));
}

Module *const *modules_announced(uint32_t *count)
{
    *count = announced.list.count;
    return announced.list.items;
}

void modules_clear(void)
{
    arena_free(&announced.arena);
    memset(&announced.list, 0, sizeof announced.list);
}
