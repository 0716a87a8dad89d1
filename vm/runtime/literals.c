#include "vm/runtime/literals.h"

#include <stdlib.h>

#include "gc/hooks.h"
#include "vm/base/events.h"
#include "vm/base/keep.h"
#include "vm/base/lock.h"
#include "vm/base/os.h"
#include "vm/base/table.h"
#include "vm/base/zone.h"
#include "vm/runtime/exception.h"
#include "vm/runtime/world.h"
#include "vm/types/known.h"

typedef struct {
    const void *units;
    size_t length;
    uint32_t hash;
} Contents;

/* An interned string in the heap. */
typedef struct {
    Handle handle;
    uint32_t hash;
    uint32_t use_count : 31, is_permanent : 1;
} Movable;

/* A zone's hold on a literal. It lies in that zone. */
typedef struct {
    Literal literal;
    Movable *movable;
    const Module *module; /* NULL for a DynamicMethod's, which is not in `uses` */
    Token token;
} Use;

static Lock lock = LOCK_INIT(RANK_LITERALS);
static KEPT Table fixed_strings;
static Table movables, uses;

static Contents contents_of(const void *units, size_t length)
{
    return (Contents){units, length, hash_bytes(units, length * sizeof(uint16_t))};
}

static bool string_matches(const void *item, const void *key)
{
    const String *string = item;
    const Contents *wanted = key;
    return string->length == wanted->length && memcmp(string->chars, wanted->units, 2 * wanted->length) == 0;
}

static bool movable_matches(const void *item, const void *key)
{
    return string_matches(*((const Movable *)item)->handle, key);
}

static bool any_matches(UNUSED const void *item, UNUSED const void *key)
{
    return true;
}

/* ---- Fixed strings ---- */

/* NULL if the contents of a movable string would have to be read, and `may_read_heap` is false. */
static String *find_or_fix(const Contents *contents, bool may_read_heap)
{
    Type *type = CORELIB_TYPE("System", "String");
    lock_acquire(&lock);
    String *string = table_find(&fixed_strings, contents->hash, string_matches, contents);
    Movable *movable =
        string ? NULL : table_find(&movables, contents->hash, may_read_heap ? movable_matches : any_matches, contents);
    if (!string && !movable) {
        string = (String *)object_new_frozen(type, (uint32_t)contents->length);
        memcpy(string->chars, contents->units, 2 * contents->length);
        table_add(&fixed_strings, contents->hash, string);
    } else if (movable && may_read_heap) {
        string = (String *)*movable->handle;
        if (!gc_handle_new(HANDLE_PINNED, &string->header))
            fatal("out of memory for string literals");
        table_add(&fixed_strings, contents->hash, string);
    }
    lock_release(&lock);
    return string;
}

String *string_literal(const void *units, size_t length)
{
    Contents contents = contents_of(units, length);
    String *string = find_or_fix(&contents, current_thread != NULL);
    if (UNLIKELY(!string)) { /* a collection does not wait for the compiler's thread */
        world_stop();
        string = find_or_fix(&contents, true);
        world_start();
    }
    return string;
}

/* ---- Movable strings ---- */

static Movable *add_movable(String *string, uint32_t hash)
{
    Movable *movable = malloc(sizeof *movable);
    Handle handle = movable ? gc_handle_new(HANDLE_STRONG, &string->header) : NULL;
    if (!handle) {
        free(movable);
        return NULL;
    }
    *movable = (Movable){.handle = handle, .hash = hash};
    table_add(&movables, hash, movable);
    return movable;
}

/* Fills the first two members of `use`. False with an exception pending. */
static bool intern(String *string, bool for_good, Use *use)
{
    DEBUG_ASSERT(thread_is_managed());
    Contents contents = contents_of(string->chars, string->length);
    String *fixed = string->length ? NULL : string_literal(u"", 0);
    Movable *movable = NULL;
    lock_acquire(&lock);
    if (!fixed && !(fixed = table_find(&fixed_strings, contents.hash, string_matches, &contents)) &&
        !(movable = table_find(&movables, contents.hash, movable_matches, &contents)))
        movable = add_movable(string, contents.hash);
    if (movable && for_good)
        movable->is_permanent = true;
    else if (movable)
        movable->use_count++;
    lock_release(&lock);
    use->literal = (Literal){fixed, movable ? movable->handle : NULL};
    use->movable = movable;
    return fixed || movable || throw_out_of_memory();
}

String *string_intern(String *string)
{
    RAISE(string_interned);
    Use use;
    if (!intern(string, true, &use))
        return NULL;
    return use.movable ? (String *)*use.literal.movable : use.literal.fixed;
}

String *string_find_interned(const String *string)
{
    RAISE(string_interned);
    DEBUG_ASSERT(thread_is_managed());
    Contents contents = contents_of(string->chars, string->length);
    lock_acquire(&lock);
    String *found = table_find(&fixed_strings, contents.hash, string_matches, &contents);
    const Movable *movable = found ? NULL : table_find(&movables, contents.hash, movable_matches, &contents);
    if (movable)
        found = (String *)*movable->handle;
    lock_release(&lock);
    return found;
}

/* ---- The literals of collectible code ---- */

static uint32_t hash_use(const Use *use)
{
    return hash_mix(use->token, (uintptr_t)use->module);
}

static bool use_matches(const void *item, const void *key)
{
    const Use *use = item, *wanted = key;
    return use->module == wanted->module && use->token == wanted->token;
}

static void end_use(void *subject)
{
    Use *use = subject;
    Movable *movable = use->movable;
    lock_acquire(&lock);
    if (use->module)
        table_remove(&uses, hash_use(use), use);
    if (movable && --movable->use_count == 0 && !movable->is_permanent) {
        table_remove(&movables, movable->hash, movable);
        gc_handle_free(movable->handle);
        free(movable);
    }
    lock_release(&lock);
}

static Use *begin_use(const void *owner, String *string)
{
    Use *use = NEW_BESIDE(owner, Use);
    if (!intern(string, false, use))
        return NULL;
    zone_on_free(use, end_use);
    return use;
}

bool string_literal_beside(const void *owner, String *string, Literal *literal)
{
    const Use *use = begin_use(owner, string);
    if (use)
        *literal = use->literal;
    return use != NULL;
}

/* Threads that race may each add a use, of the same string. */
static Use *add_module_use(Module *module, Token token, Bytes units, Error *err)
{
    if (!current_thread) {
        error_set(err, ERR_NEEDS_MANAGED, "a literal of collectible code is not in the heap yet");
        return NULL;
    }
    String *string = string_new(units.size / sizeof(uint16_t));
    if (string)
        memcpy(string->chars, units.data, string->length * sizeof(uint16_t));
    Use *use = string ? begin_use(module, string) : NULL;
    if (!use) {
        err->kind = ERR_PENDING;
        return NULL;
    }
    use->module = module;
    use->token = token;
    lock_acquire(&lock);
    table_add(&uses, hash_use(use), use);
    lock_release(&lock);
    return use;
}

/* The literal of a collectible module's `token`, which names `units`. */
static bool module_literal(Module *module, Token token, Bytes units, Literal *literal, Error *err)
{
    Use wanted = {.module = module, .token = token};
    lock_acquire(&lock);
    const Use *use = table_find(&uses, hash_use(&wanted), use_matches, &wanted);
    lock_release(&lock);
    if (!use && !(use = add_module_use(module, token, units, err)))
        return false;
    *literal = use->literal;
    return true;
}

static bool read_string(const Module *module, Token token, Bytes *units, Error *err)
{
    *units = token == token_make(TABLE_USER_STRING, 0) ? (Bytes){(const uint8_t *)u"", 0}
                                                       : metadata_user_string(module->image, token);
    return units->data || error_set(err, ERR_BAD_IMAGE, "Bad string token 0x%08X in %s.", token, module->name);
}

String *string_load_fixed(const Module *module, Token token, Error *err)
{
    Bytes units;
    return read_string(module, token, &units, err) ? string_literal(units.data, units.size / sizeof(uint16_t)) : NULL;
}

bool string_load_literal(Module *module, Token token, Literal *literal, Error *err)
{
    Bytes units;
    if (is_in_zone(module))
        return read_string(module, token, &units, err) && module_literal(module, token, units, literal, err);
    *literal = (Literal){.fixed = string_load_fixed(module, token, err)};
    return literal->fixed != NULL;
}
