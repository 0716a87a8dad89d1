#include "vm/debugger/locations.h"

#include <limits.h>
#include <stdlib.h>
#include <strings.h>

#include "loader/signature.h"
#include "vm/base/path.h"
#include "vm/debugger/eval/names.h"
#include "vm/jit/import/import.h"

static void add(LocationSearch *search, Module *module, Token method, SequencePoint point)
{
    if (!import_debugs_module(module))
        search->miss = MISS_OPTIMIZED;
    else if (method_is_marked_as_not_own(module, method))
        search->miss = MISS_NOT_OWN_CODE;
    else
        VECTOR_PUSH(&search->arena, search->found, (Location){module, method, point});
}

/* ---- Lines ---- */

static const char *file_name(const char *path)
{
    const char *name = path_file_name(path), *backslash = strrchr(name, '\\');
    return backslash ? backslash + 1 : name;
}

/* The editor may have opened the file through a link. Paths of Windows have no case. */
static bool is_same_file(const char *a, const char *b)
{
    char real_a[PATH_MAX], real_b[PATH_MAX];
    if (*a && a[1] == ':')
        return strcasecmp(a, b) == 0;
    return string_equals(a, b) || (realpath(a, real_a) && realpath(b, real_b) && string_equals(real_a, real_b));
}

static Token find_document(LocationSearch *search, const Image *pdb, const char *path)
{
    Token found = 0;
    for (Token document = token_make(TABLE_DOCUMENT, 1); !found && metadata_has(pdb, document); document++) {
        Text own = {0};
        modules_source_path(&own, pdb, document);
        bool has_name = strcasecmp(file_name(text_string(&own)), file_name(path)) == 0;
        if (has_name && is_same_file(path, text_string(&own))) {
            found = document;
        } else if (has_name && search->miss == MISS_UNKNOWN) {
            search->miss = MISS_OTHER_FOLDER;
            search->other_path = arena_string(&search->arena, text_string(&own));
        }
        text_free(&own);
    }
    return found;
}

static uint64_t position(uint32_t line, uint32_t column)
{
    return (uint64_t)line << 32 | column;
}

static uint64_t start_of(const Location *location)
{
    return position(location->point.start.line, location->point.start.column);
}

static uint64_t end_of(const Location *location)
{
    return position(location->point.end_line, location->point.end_column);
}

static Locations list_statements(Arena *arena, Module *module, Token document)
{
    Locations list = {0};
    const Image *pdb = module_pdb(module);
    for (Token method = token_make(TABLE_METHOD_DEF, 1); metadata_has(module->image, method); method++) {
        Token only = metadata_token(pdb, token_make(TABLE_METHOD_DEBUG, token_row(method)), METHOD_DEBUG_DOCUMENT);
        for (PointReader points = pdb_points(pdb, method); (!only || only == document) && pdb_next_point(&points);)
            if (!points.point.is_hidden && points.point.start.document == document)
                VECTOR_PUSH(arena, list, (Location){module, method, points.point});
    }
    return list;
}

/* Whether the method of `next` has begun by `wanted`, within the statement `around`: it is then a lambda's body. */
static bool is_within_lambda(Locations all, const Location *around, const Location *next, uint64_t wanted)
{
    for (const Location *other = all.items; other < all.items + all.count; other++)
        if (other->method == next->method && start_of(other) > start_of(around) && start_of(other) < wanted)
            return true;
    return false;
}

/* The first statement that begins on the line; or the innermost that the place lies in; or the next. */
static const Location *choose_statement(Locations all, uint32_t line, uint32_t column)
{
    uint64_t wanted = position(line, column);
    const Location *around = NULL, *next = NULL;
    for (const Location *location = all.items; location < all.items + all.count; location++) {
        uint64_t start = start_of(location);
        if (start >= wanted && (!next || start < start_of(next)))
            next = location;
        if (start < wanted && wanted < end_of(location) && (!around || start > start_of(around)))
            around = location;
    }
    if (!around || !next)
        return around ? around : next;
    bool begins_here = column ? start_of(next) == wanted : next->point.start.line == line;
    return begins_here || is_within_lambda(all, around, next, wanted) ? next : around;
}

/* A field's initializer is a statement of every constructor. */
void locations_find_line(LocationSearch *search, Module *module, const char *path, uint32_t line, uint32_t column)
{
    Token document = find_document(search, module_pdb(module), path);
    if (!document)
        return;
    SCOPED_ARENA(scratch);
    Locations all = list_statements(&scratch, module, document);
    const Location *chosen = choose_statement(all, line, column);
    search->miss = MAX(search->miss, MISS_NO_CODE);
    for (const Location *location = all.items; chosen && location < all.items + all.count; location++)
        if (start_of(location) == start_of(chosen) && end_of(location) == end_of(chosen))
            add(search, module, location->method, location->point);
}

/* ---- Functions ---- */

/* Without spaces, type arguments and the words ref, out and in. */
static char *simplify(Arena *arena, const char *name)
{
    char *simple = arena_string(arena, name), *to = simple;
    for (int32_t depth = 0; *name; name++) {
        if (to > simple && strchr("(,", to[-1]) && !depth)
            name += !strncmp(name, "ref ", 4) || !strncmp(name, "out ", 4) ? 3 : !strncmp(name, "in ", 3) ? 2 : 0;
        depth += *name == '<';
        if (!depth && *name != ' ')
            *to++ = *name;
        depth -= *name == '>' && depth;
    }
    *to = '\0';
    return simple;
}

/* Whether the first `length` bytes of `wanted` are the last parts of a dotted name. */
static bool ends_with_parts(const Text *name, const char *wanted, size_t length)
{
    const char *tail = text_string(name) + name->length - MIN(length, name->length);
    return length <= name->length && memcmp(tail, wanted, length) == 0 && (length == name->length || tail[-1] == '.');
}

static void add_type_name(Text *text, const Image *image, Token type, uint32_t depth)
{
    Token enclosing =
        token_table(type) == TABLE_TYPE_DEF && depth < SIGNATURE_MAX_DEPTH ? metadata_owner(image, type) : 0;
    TypeName name = metadata_type_name(image, type);
    if (enclosing)
        add_type_name(text, image, enclosing, depth + 1);
    else
        text_add(text, name.name_space);
    if (*name.name != '<') /* a closure */
        text_format(text, "%s%.*s", text->length ? "." : "", (int)strcspn(name.name, "`"), name.name);
}

static bool parameter_matches(const Image *image, Reader type, const char *wanted, size_t length)
{
    static const char primitives[][8] = {"",      "Void",   "Boolean", "Char",   "SByte",  "Byte",   "Int16", "UInt16",
                                         "Int32", "UInt32", "Int64",   "UInt64", "Single", "Double", "String"};
    signature_skip_modifiers(&type);
    ElementType kind = read_u8(&type);
    if (kind == ELEMENT_TYPE_BYREF || kind == ELEMENT_TYPE_GENERICINST)
        return parameter_matches(image, type, wanted, length);
    if (kind == ELEMENT_TYPE_SZARRAY)
        return length > 2 && memcmp(wanted + length - 2, "[]", 2) == 0 &&
               parameter_matches(image, type, wanted, length - 2);
    Text name = {0};
    if (kind == ELEMENT_TYPE_CLASS || kind == ELEMENT_TYPE_VALUETYPE)
        add_type_name(&name, image, signature_read_token(&type), 0);
    else if (kind < COUNT_OF(primitives) || kind == ELEMENT_TYPE_OBJECT)
        text_format(&name, "System.%s", kind == ELEMENT_TYPE_OBJECT ? "Object" : primitives[kind]);
    else
        return true; /* a type parameter, a pointer or an array of several dimensions goes by any name */
    const char *keyword = strncmp(text_string(&name), "System.", 7) == 0 ? keyword_of_type_name(name.data + 7) : NULL;
    bool matches = ends_with_parts(&name, wanted, length) ||
                   (keyword && strlen(keyword) == length && memcmp(keyword, wanted, length) == 0) ||
                   (length && wanted[length - 1] == '?' && string_equals(text_string(&name), "System.Nullable"));
    text_free(&name);
    return matches;
}

/* `list` follows the opening parenthesis. */
static bool parameters_match(const Image *image, Token method, const char *list)
{
    Reader signature = reader_of(metadata_blob(image, method, METHOD_DEF_SIGNATURE));
    uint32_t count = signature_read_head(&signature).param_count;
    for (uint32_t i = 0; i < count; i++) {
        signature_skip_type(&signature); /* the result, or the parameter before */
        list += i && *list == ',';
        size_t length = strcspn(list, ",)");
        Reader whole = signature;
        signature_skip_type(&whole);
        if (!length || whole.overrun || !parameter_matches(image, signature, list, length))
            return false;
        list += length;
    }
    return *list == ')';
}

/* A constructor has the name of its class, and a property's name stands for its accessors too. */
static bool name_matches(const Image *image, Token method, const char *wanted, size_t length)
{
    Token owner = metadata_owner(image, method);
    const char *own = metadata_string(image, method, METHOD_DEF_NAME);
    bool is_accessor = !strncmp(own, "get_", 4) || !strncmp(own, "set_", 4);
    const char *names[] = {own, string_equals(own, ".ctor") ? metadata_type_name(image, owner).name
                                : is_accessor               ? own + 4
                                                            : own};
    bool matches = false;
    for (size_t i = 0; i < COUNT_OF(names) && !matches && (!i || names[i] != own); i++) {
        Text name = {0};
        add_type_name(&name, image, owner, 0);
        text_add(&name, ".");
        name_demangle(&name, names[i], strcspn(names[i], "`"));
        matches = ends_with_parts(&name, wanted, length);
        text_free(&name);
    }
    return matches;
}

void locations_find_function(LocationSearch *search, Module *module, const char *name)
{
    SCOPED_ARENA(scratch);
    const Image *image = module->image, *pdb = module_pdb(module);
    const char *wanted = simplify(&scratch, name);
    size_t length = strcspn(wanted, "(");
    for (Token method = token_make(TABLE_METHOD_DEF, 1); metadata_has(image, method); method++) {
        if (!name_matches(image, method, wanted, length) ||
            (wanted[length] && !parameters_match(image, method, wanted + length + 1)))
            continue;
        Token body = pdb_move_next_method(pdb, method) ?: method;
        PointReader points = pdb_points(pdb, body);
        while (pdb_next_point(&points) && points.point.is_hidden) {
        }
        search->miss = MAX(search->miss, MISS_NO_CODE);
        if (points.has_visible)
            add(search, module, body, points.point);
    }
}
