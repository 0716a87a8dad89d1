/* vm/corelib/app_context.c - keeps AppContext's data, in place of the class library's dictionary.
 *
 * Filling that dictionary at start-up would compile a hundred methods, and copy properties that nobody reads. Here a
 * name that the program has not set is looked up in the host's configuration when it is asked for. */
#include "vm/base/os.h"
#include "vm/base/table.h"
#include "vm/corelib/imports.h"
#include "vm/runtime/host.h"

typedef struct {
    char *name;
    Handle value;
} Datum;

static Lock data_lock;
static Table data;

static bool has_name(const void *item, const void *name)
{
    return string_equals(((const Datum *)item)->name, name);
}

static bool read_name(Text *text, const String *name)
{
    if (name) {
        string_to_text(text, name);
        return true;
    }
    Method *throw_null = CORELIB_METHOD("System", "ArgumentNullException", "Throw", 1);
    return call_words(throw_null, NULL, (uintptr_t[]){(uintptr_t)string_literal(u"name", 4)});
}

static Object *get_data(const String *name)
{
    Text text = {0};
    if (!read_name(&text, name))
        return NULL;
    lock_acquire(&data_lock);
    const Datum *datum = table_find(&data, hash_string(text_string(&text)), has_name, text_string(&text));
    lock_release(&data_lock);
    const char *configured = datum ? NULL : host_property(text_string(&text));
    text_free(&text);
    return datum ? *datum->value : configured ? (Object *)string_from_utf8(configured) : NULL;
}

static bool add_datum(const char *name, uint32_t hash, Object *value)
{
    Handle handle = gc_handle_new(HANDLE_STRONG, value);
    if (!handle)
        return false;
    Datum *datum = checked_malloc(sizeof *datum);
    *datum = (Datum){checked_strdup(name), handle};
    table_add(&data, hash, datum);
    return true;
}

static void set_data(const String *name, Object *value)
{
    Text text = {0};
    if (!read_name(&text, name))
        return;
    uint32_t hash = hash_string(text_string(&text));
    lock_acquire(&data_lock);
    const Datum *datum = table_find(&data, hash, has_name, text_string(&text));
    if (datum)
        gc_handle_set(datum->value, value);
    bool stored = datum || add_datum(text_string(&text), hash, value);
    lock_release(&data_lock);
    text_free(&text);
    if (!stored)
        throw_out_of_memory();
}

/* clang-format off */
REPLACEMENTS(app_context,
    {"AppContext::GetData", get_data, 1, 0},
    {"AppContext::SetData", set_data, 2, 0});
/* clang-format on */
