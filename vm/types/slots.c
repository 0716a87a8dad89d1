/* vm/types/slots.c - numbers virtual slots, and finds what fills them (ECMA-335 II.10.3).
 *
 * Overriding is decided once for each definition, in terms of its own parameters. A definition's table lists only what
 * it adds to its base class's; an exact type's virtual table starts with stand-ins and fills as it is called. */
#include "vm/base/keep.h"
#include "vm/types/internal.h"
#include "vm/types/known.h"
#include "vm/types/work.h"

#include <stdlib.h>

typedef enum { BY_SLOT, BY_NAME, KEY_COUNT } Key;

typedef struct {
    Token method;
    union {
        struct {
            uint16_t slot, name_hash;
        };
        uint16_t keys[KEY_COUNT];
    };
} SlotEntry;

/* Spares a long table the linear search. A link is an entry's index plus one, or zero for none. */
typedef struct {
    uint32_t last[KEY_COUNT];     /* of the entries whose key, modulo their count, is this one's index */
    uint32_t previous[KEY_COUNT]; /* in the chain that this one's entry is in */
} SlotLinks;

typedef struct SlotTable {
    uint32_t slot_count; /* inherited ones too */
    bool has_finalizer, has_default_constructor;
    bool has_redirections; /* it or a base class puts a method in a slot that is not the method's own */
    /* First its virtual methods, in row order, each with its own slot. Then the slots that MethodImpl rows give to
     * some of them besides. */
    uint32_t method_count, entry_count;
    SlotEntry entries[]; /* followed by as many SlotLinks, from MIN_LINKED_ENTRIES on */
} SlotTable;

typedef struct {
    Type *type;
    Arena arena;
    VECTOR(SlotEntry) entries;
    uint32_t slot_count, method_count;
    bool has_default_constructor, has_redirections;
} Builder;

enum { MAX_REDIRECTIONS = 64, MIN_LINKED_ENTRIES = 32 };

static const SlotTable *table_of(const Type *type)
{
    const Type *definition = (type_is_array(type) ? type->parent : type)->definition;
    const TypeDetails *details = atomic_load_explicit(&definition->details, memory_order_acquire);
    return details ? atomic_load_explicit(&details->slots, memory_order_acquire) : NULL;
}

static SlotLinks *links_of(const SlotTable *table)
{
    return table->entry_count < MIN_LINKED_ENTRIES ? NULL : (SlotLinks *)(table->entries + table->entry_count);
}

static void link_entries(SlotTable *table)
{
    SlotLinks *links = links_of(table);
    for (uint32_t i = 0; links && i < table->entry_count; i++) {
        for (Key key = 0; key < KEY_COUNT; key++) {
            uint32_t *last = &links[table->entries[i].keys[key] % table->entry_count].last[key];
            links[i].previous[key] = *last;
            *last = i + 1;
        }
    }
}

/* The last entry with this value of the key, before the one found earlier unless that is NULL. */
static inline const SlotEntry *find_entry(const SlotTable *table, Key key, uint16_t value, const SlotEntry *earlier)
{
    const SlotLinks *links = links_of(table);
    uint32_t link = earlier ? (uint32_t)(earlier - table->entries) : table->entry_count;
    if (links)
        link = earlier ? links[link].previous[key] : links[value % table->entry_count].last[key];
    while (link && table->entries[link - 1].keys[key] != value)
        link = links ? links[link - 1].previous[key] : link - 1;
    return link ? &table->entries[link - 1] : NULL;
}

static uint32_t find_own_slot(const SlotEntry *entries, uint32_t count, Token method)
{
    uint32_t low = 0, high = count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (entries[middle].method < method)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count && entries[low].method == method ? entries[low].slot : NO_SLOT;
}

uint32_t slot_of_member(Member method)
{
    const SlotTable *table = table_of(method.owner);
    return find_own_slot(table->entries, table->method_count, method.token);
}

/* Of the name's end only, which is cheap even for the long names of explicit implementations. */
static uint16_t hash_name(const char *name)
{
    size_t length = strlen(name);
    uint64_t end = 0;
    if (length >= sizeof end)
        memcpy(&end, name + length - sizeof end, sizeof end);
    for (size_t i = 0; length < sizeof end && i < length; i++)
        end = end << 8 | (uint8_t)name[i];
    return (uint16_t)((end + length) * 0x9E3779B97F4A7C15u >> 48);
}

typedef struct {
    const char *name;
    uint16_t name_hash;
    SignatureCursor signature;
} Wanted;

static Wanted wanted_like(Member method)
{
    const char *name = member_name(method);
    return (Wanted){name, hash_name(name), member_signature(method)};
}

static Match find_by_signature(Type *owner, const Wanted *wanted, bool only_public, const SlotEntry **found, Error *err)
{
    const SlotTable *table = table_of(owner);
    for (const SlotEntry *entry = NULL; (entry = find_entry(table, BY_NAME, wanted->name_hash, entry));) {
        if (entry >= table->entries + table->method_count)
            continue;
        Member candidate = {owner, entry->method};
        if (!string_equals(member_name(candidate), wanted->name) ||
            (only_public && (member_flags(candidate) & ACCESS_MASK) != ACCESS_PUBLIC))
            continue;
        *found = entry;
        Match match = signatures_match(wanted->signature, member_signature(candidate), err);
        if (match != MATCH_NO)
            return match;
    }
    return MATCH_NO;
}

Match slots_find_public(Type *owner, Member wanted, Token *method, Error *err)
{
    const SlotEntry *entry;
    Wanted like = wanted_like(wanted);
    Match match = find_by_signature(owner, &like, true, &entry, err);
    if (match == MATCH_YES)
        *method = entry->method;
    return match;
}

Match slots_find_overridden(Member method, Member *overridden, Error *err)
{
    Wanted like = wanted_like(method);
    for (Type *base = method.owner->parent; base; base = base->parent) {
        const SlotEntry *entry;
        Match match = find_by_signature(base, &like, false, &entry, err);
        if (match == MATCH_YES)
            *overridden = (Member){base, entry->method};
        if (match != MATCH_NO)
            return match;
    }
    return MATCH_NO;
}

static bool add_virtual_method(Builder *builder, Member method, uint32_t flags, Error *err)
{
    Member overridden;
    Match match = flags & METHOD_ATTR_NEW_SLOT ? MATCH_NO : slots_find_overridden(method, &overridden, err);
    if (match == MATCH_FAILED)
        return false;
    if (match == MATCH_YES && (member_flags(overridden) & METHOD_ATTR_FINAL))
        return type_fail_method_impl(builder->type,
                                     "Declaration referenced in a method implementation cannot be a final method", err);
    if (match == MATCH_NO && builder->slot_count == NO_SLOT)
        return type_fail(builder->type,
                         "Type '{type}' from assembly '{assembly}' contains more methods than the current "
                         "implementation allows.",
                         NULL, err);
    uint32_t slot = match == MATCH_YES ? slot_of_member(overridden) : builder->slot_count++;
    VECTOR_PUSH(&builder->arena, builder->entries,
                (SlotEntry){method.token, .slot = slot, .name_hash = hash_name(member_name(method))});
    builder->method_count++;
    return true;
}

static bool is_default_constructor(Member method)
{
    Reader blob = member_signature(method).blob;
    return signature_read_head(&blob).param_count == 0 && string_equals(member_name(method), ".ctor");
}

static bool add_methods(Builder *builder, Error *err)
{
    TokenList rows = type_rows(builder->type, LIST_METHODS);
    for (uint32_t i = 0; i < rows.count; i++) {
        Member method = {builder->type, token_list_at(rows, i)};
        uint32_t flags = member_flags(method);
        if (flags & METHOD_ATTR_STATIC)
            continue;
        if ((flags & METHOD_ATTR_VIRTUAL) && !add_virtual_method(builder, method, flags, err))
            return false;
        if ((flags & METHOD_ATTR_RT_SPECIAL_NAME) && type_is_value_type(builder->type))
            builder->has_default_constructor |= is_default_constructor(method);
    }
    return true;
}

/* Most MethodImpl rows are for interfaces. Comparing names tells them apart without loading those. */
static bool may_be_in_a_class(const Type *type, Token row)
{
    const Image *image = type_image(type);
    Token body = metadata_token(image, row, METHOD_IMPL_BODY);
    uint32_t flags = metadata_value(image, body, METHOD_DEF_FLAGS);
    /* CoreLib is C#, whose private and static bodies implement interfaces. */
    if (type->module == corelib && ((flags & METHOD_ATTR_STATIC) || (flags & ACCESS_MASK) == ACCESS_PRIVATE))
        return false;
    Token declaration = metadata_token(image, row, METHOD_IMPL_DECLARATION);
    Token owner = token_table(declaration) == TABLE_METHOD_DEF ? metadata_owner(image, declaration)
                                                               : metadata_token(image, declaration, MEMBER_REF_CLASS);
    const char *name = metadata_type_name(image, owner).name;
    for (; type; type = type->parent) {
        if (string_equals(name, type_name(type)))
            return true;
    }
    return false;
}

static bool add_override(Builder *builder, Token row, Error *err)
{
    Type *type = builder->type;
    Member declaration, body;
    if (!may_be_in_a_class(type, row))
        return true;
    if (!method_impl_read(type, row, METHOD_IMPL_DECLARATION, &declaration, err))
        return false;
    if (!type_ancestor_like(type, declaration.owner->definition))
        return true;
    if (!method_impl_read(type, row, METHOD_IMPL_BODY, &body, err))
        return false;

    const SlotEntry *own = builder->entries.items;
    uint32_t slot = declaration.owner->definition == type ? find_own_slot(own, builder->method_count, declaration.token)
                                                          : slot_of_member(declaration);
    if (slot == NO_SLOT)
        return type_fail_method_impl(type, "Declaration referenced in a method implementation must be a virtual method",
                                     err);
    uint32_t body_slot = find_own_slot(own, builder->method_count, body.token);
    if (body.owner->definition != type || body_slot == NO_SLOT)
        return type_fail(type,
                         "Method '{member}' on type '{type}' from assembly '{assembly}' must be virtual to implement a "
                         "method on an interface or super type.",
                         member_name(body), err);
    VECTOR_PUSH(&builder->arena, builder->entries, (SlotEntry){body.token, .slot = slot});
    builder->has_redirections |= body_slot != slot;
    return true;
}

static bool preserves_base_overrides(const Type *owner, Token method)
{
    return metadata_find_attribute(type_image(owner), method, "System.Runtime.CompilerServices",
                                   "PreserveBaseOverridesAttribute");
}

static bool is_preserved_by_a_base(const Type *type, uint16_t slot)
{
    for (const Type *base = type->parent; base; base = base->parent) {
        const SlotEntry *entry = find_entry(table_of(base), BY_SLOT, slot, NULL);
        if (entry && preserves_base_overrides(base, entry->method))
            return true;
    }
    return false;
}

/* An override with a covariant result takes a slot of its own. A MethodImpl that replaces it in one slot does so in
 * both, at any distance from the class that asked for this (the ECMA-335 addendum, II.10.3.4). As on CoreCLR, an
 * override by name does not. */
static void unify_slots(Builder *builder)
{
    Type *type = builder->type;
    for (uint32_t i = builder->method_count, count = builder->entries.count; i < count; i++) {
        SlotEntry entry = builder->entries.items[i];
        if (entry.slot >= table_of(type->parent)->slot_count)
            continue;
        uint32_t other = slot_of_member(slot_implementation(type->parent, entry.slot));
        if (other != entry.slot &&
            (is_preserved_by_a_base(type, entry.slot) || preserves_base_overrides(type, entry.method)))
            VECTOR_PUSH(&builder->arena, builder->entries, (SlotEntry){entry.method, .slot = other});
    }
}

static bool overrides_finalize(const Builder *builder)
{
    if (!builder->type->parent)
        return false;
    if (table_of(builder->type->parent)->has_finalizer)
        return true;
    Method *finalize = CACHED(Method *, corelib_method(known_type(KNOWN_OBJECT), "Finalize", 0));
    uint32_t slot = slot_of_member((Member){finalize->owner, finalize->token});
    for (uint32_t i = 0; i < builder->entries.count; i++) {
        if (builder->entries.items[i].slot == slot)
            return true;
    }
    return false;
}

static bool build_table(Builder *builder, Error *err)
{
    Type *type = builder->type;
    if (!add_methods(builder, err))
        return false;
    TokenList rows = type->parent ? type_rows(type, LIST_METHOD_IMPLS) : (TokenList){0};
    for (uint32_t i = 0; i < rows.count; i++) {
        if (!add_override(builder, token_list_at(rows, i), err))
            return false;
    }
    if (type->parent && table_of(type->parent)->has_redirections) {
        builder->has_redirections = true;
        unify_slots(builder);
    }
    size_t entry_bytes = sizeof(SlotEntry) + (builder->entries.count < MIN_LINKED_ENTRIES ? 0 : sizeof(SlotLinks));
    SlotTable *table = alloc_beside(type, sizeof(SlotTable) + builder->entries.count * entry_bytes);
    *table = (SlotTable){builder->slot_count,       overrides_finalize(builder), builder->has_default_constructor,
                         builder->has_redirections, builder->method_count,       builder->entries.count};
    for (uint32_t i = 0; i < table->entry_count; i++)
        table->entries[i] = builder->entries.items[i];
    link_entries(table);
    atomic_store_explicit(&type_details(type)->slots, table, memory_order_release); /* a rival's is the same */
    return true;
}

bool slots_load(Type *type, Error *err)
{
    if (!type_load_parent(type, err))
        return false;
    if (table_of(type))
        return true;
    Type *definition = type_is_array(type) ? type->parent : type->definition;
    if (!type_load_parent(definition, err) || (definition->parent && !slots_load(definition->parent, err)))
        return false;
    Builder builder = {.type = definition};
    builder.slot_count = definition->parent ? table_of(definition->parent)->slot_count : 0;
    bool built = build_table(&builder, err);
    arena_free(&builder.arena);
    return built;
}

bool slots_have_finalizer(const Type *type)
{
    return !type_is_interface(type) && table_of(type)->has_finalizer;
}

bool slots_have_default_constructor(const Type *type)
{
    return table_of(type)->has_default_constructor;
}

bool type_slot_count(Type *type, uint32_t *count, Error *err)
{
    if (!slots_load(type, err))
        return false;
    *count = table_of(type)->slot_count;
    return true;
}

bool method_slot(Method *method, uint32_t *slot, Error *err)
{
    method = method_unboxed(method);
    *slot = NO_SLOT;
    if (method->kind != METHOD_DEFINED ||
        (method->attributes & (METHOD_ATTR_VIRTUAL | METHOD_ATTR_STATIC)) != METHOD_ATTR_VIRTUAL)
        return true;
    *slot = __atomic_load_n(&method->slot, __ATOMIC_RELAXED);
    if (*slot != NO_SLOT)
        return true;
    if (!slots_load(method->owner, err))
        return false;
    *slot = slot_of_member((Member){method->owner, method->token});
    __atomic_store_n(&method->slot, *slot, __ATOMIC_RELAXED);
    return true;
}

/* What the most derived class that mentions `slot` puts there. */
static Member last_in_slot(Type *type, uint32_t slot)
{
    for (type = type_is_array(type) ? type->parent : type; type; type = type->parent) {
        const SlotEntry *entry = find_entry(table_of(type), BY_SLOT, (uint16_t)slot, NULL);
        if (entry)
            return (Member){type, entry->method};
    }
    UNREACHABLE();
}

/* A method that a MethodImpl put in another's slot is replaced there by whatever overrides it in its own. Methods that
 * override each other in a ring stay where they were put. */
Member slot_implementation(Type *type, uint32_t slot)
{
    Member first = last_in_slot(type, slot), method = first;
    for (uint32_t i = 0; i < MAX_REDIRECTIONS; i++) {
        uint32_t own_slot = slot_of_member(method);
        if (own_slot == slot)
            return method;
        slot = own_slot;
        method = last_in_slot(type, slot);
    }
    return first;
}

Method **slots_new_vtable(Type *type)
{
    static KEPT Method **stand_ins;
    static KEPT uint32_t stand_in_count;
    /* Delegate.CreateDelegate makes objects of a delegate type that is open only because it is nested in a generic one.
     */
    bool has_no_objects =
        type_is_interface(type) || type_is_abstract(type) || (type_is_open(type) && !type_is_delegate(type));
    uint32_t count = has_no_objects ? 0 : table_of(type)->slot_count;
    if (count == 0)
        return NULL;
    Method **vtable = ARRAY_BESIDE(type, Method *, count);
    lock_acquire(&types_lock);
    if (count > stand_in_count) {
        Method **larger = keepable_alloc(count * sizeof(Method *));
        for (uint32_t i = 0; i < stand_in_count; i++)
            larger[i] = stand_ins[i];
        keepable_free(stand_ins);
        stand_ins = larger;
    }
    for (; stand_in_count < count; stand_in_count++) {
        stand_ins[stand_in_count] = method_new(METHOD_SLOT, NULL, NULL);
        stand_ins[stand_in_count]->slot = stand_in_count;
    }
    memcpy(vtable, stand_ins, count * sizeof(Method *));
    lock_release(&types_lock);
    return vtable;
}

Method *type_fill_slot(Type *type, uint32_t slot)
{
    Method *method = type->vtable ? __atomic_load_n(&type->vtable[slot], __ATOMIC_ACQUIRE) : NULL;
    if (method && method->kind != METHOD_SLOT)
        return method;
    Member member = slot_implementation(type, slot);
    method = method_boxed_entry(method_get(member.owner, member.token, NULL));
    if (type->vtable) {
        __atomic_store_n(&type->vtable[slot], method, __ATOMIC_RELEASE);
        RAISE(type_worked, WORK_SLOT, type, slot);
    }
    return method;
}
