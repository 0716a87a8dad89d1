/* vm/corelib/system/app_context.c - keeps AppContext's data, in place of the class library's dictionary.
 *
 * Filling that dictionary at start-up would compile a hundred methods, and copy properties that nobody reads. Here a
 * name that the program has not set is looked up in the host's configuration when it is asked for. */
#include "vm/base/lock.h"
#include "vm/base/os.h"
#include "vm/base/table.h"
#include "vm/base/version.h"
#include "vm/binder/host.h"
#include "vm/corelib/qcall.h"
#include "vm/runtime/literals.h"
#include "vm/types/known.h"

typedef struct {
    Handle name, value;
} Datum;

static Lock data_lock = LOCK_INIT(RANK_APP_CONTEXT);
static Table data;

static uint32_t hash_name(const String *name)
{
    return hash_bytes(name->chars, name->length * sizeof *name->chars);
}

static bool has_name(const void *item, const void *key)
{
    const String *name = (const String *)*((const Datum *)item)->name, *wanted = key;
    return name->length == wanted->length &&
           memcmp(name->chars, wanted->chars, name->length * sizeof *name->chars) == 0;
}

static bool check_name(const String *name)
{
    return name || call_words(CORELIB_METHOD("System", "ArgumentNullException", "Throw", 1), NULL,
                              (uintptr_t[]){(uintptr_t)string_literal(u"name", 4)});
}

/* The VM answers for its own version, so that a program can recognize it whichever host supplied the properties. */
static const char *property(const char *name)
{
    return string_equals(name, "Clivm.Version") ? CLIVM_VERSION : host_property(name);
}

static Object *configured_value(const String *name)
{
    Text text = {0};
    string_to_text(&text, name);
    const char *value = strlen(text_string(&text)) == text.length ? property(text_string(&text)) : NULL;
    text_free(&text);
    return value ? (Object *)string_from_utf8(value) : NULL;
}

static Object *get_data(const String *name)
{
    if (!check_name(name))
        return NULL;
    lock_acquire(&data_lock);
    const Datum *datum = table_find(&data, hash_name(name), has_name, name);
    lock_release(&data_lock);
    return datum ? *datum->value : configured_value(name);
}

static bool add_datum(String *name, Object *value)
{
    Datum datum = {gc_handle_new(HANDLE_STRONG, &name->header), gc_handle_new(HANDLE_STRONG, value)};
    if (!datum.name || !datum.value)
        return false;
    table_add(&data, hash_name(name), memcpy(checked_malloc(sizeof datum), &datum, sizeof datum));
    return true;
}

static void set_data(String *name, Object *value)
{
    if (!check_name(name))
        return;
    lock_acquire(&data_lock);
    const Datum *datum = table_find(&data, hash_name(name), has_name, name);
    if (datum)
        gc_handle_set(datum->value, value);
    bool stored = datum || add_datum(name, value);
    lock_release(&data_lock);
    if (!stored)
        throw_out_of_memory();
}

/* clang-format off */
ICALLS(app_context,
    {"AppContext::GetData", get_data, "object (string)", ICALL_REPLACES_IL},
    {"AppContext::SetData", set_data, "void (string, object)", ICALL_REPLACES_IL});
/* clang-format on */
