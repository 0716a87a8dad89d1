/* loader/owners.c - which rows belong to which. An owner either names the first of a run of rows, which ends where
 * the next owner's starts, or each row names its owner in a key column by which the table is sorted. */
#include "loader/internal.h"
#include "vm/base/keep.h"

#include <stdlib.h>

typedef struct {
    uint8_t table; /* of the rows */
    uint16_t run;  /* the column that names the first row, or 0 */
    uint16_t key;  /* the column that names the owner: of the rows, or of the map table that `run` is in */
    bool is_sorted_by_key;
} Relation;

static const Relation relations[LIST_KIND_COUNT] = {
    [LIST_FIELDS] = {TABLE_FIELD, TYPE_DEF_FIELD_LIST, 0, false},
    [LIST_METHODS] = {TABLE_METHOD_DEF, TYPE_DEF_METHOD_LIST, 0, false},
    [LIST_PARAMS] = {TABLE_PARAM, METHOD_DEF_PARAM_LIST, 0, false},
    [LIST_PROPERTIES] = {TABLE_PROPERTY, PROPERTY_MAP_PROPERTY_LIST, PROPERTY_MAP_PARENT, false},
    [LIST_EVENTS] = {TABLE_EVENT, EVENT_MAP_EVENT_LIST, EVENT_MAP_PARENT, false},
    [LIST_INTERFACE_IMPLS] = {TABLE_INTERFACE_IMPL, 0, INTERFACE_IMPL_CLASS, true},
    [LIST_METHOD_IMPLS] = {TABLE_METHOD_IMPL, 0, METHOD_IMPL_CLASS, true},
    [LIST_NESTED_CLASSES] = {TABLE_NESTED_CLASS, 0, NESTED_CLASS_ENCLOSING, false},
    [LIST_ENCLOSING_CLASS] = {TABLE_NESTED_CLASS, 0, NESTED_CLASS_NESTED, true},
    [LIST_GENERIC_PARAMS] = {TABLE_GENERIC_PARAM, 0, GENERIC_PARAM_OWNER, true},
    [LIST_CONSTRAINTS] = {TABLE_CONSTRAINT, 0, CONSTRAINT_OWNER, true},
    [LIST_ATTRIBUTES] = {TABLE_CUSTOM_ATTRIBUTE, 0, CUSTOM_ATTRIBUTE_PARENT, true},
    [LIST_SEMANTICS] = {TABLE_METHOD_SEMANTICS, 0, METHOD_SEMANTICS_ASSOCIATION, true},
    [LIST_CONSTANT] = {TABLE_CONSTANT, 0, CONSTANT_PARENT, true},
    [LIST_CLASS_LAYOUT] = {TABLE_CLASS_LAYOUT, 0, CLASS_LAYOUT_PARENT, true},
    [LIST_FIELD_LAYOUT] = {TABLE_FIELD_LAYOUT, 0, FIELD_LAYOUT_FIELD, true},
    [LIST_FIELD_RVA] = {TABLE_FIELD_RVA, 0, FIELD_RVA_FIELD, true},
    [LIST_FIELD_MARSHAL] = {TABLE_FIELD_MARSHAL, 0, FIELD_MARSHAL_PARENT, true},
    [LIST_IMPL_MAP] = {TABLE_IMPL_MAP, 0, IMPL_MAP_MEMBER, true},
    [LIST_LOCAL_SCOPES] = {TABLE_LOCAL_SCOPE, 0, LOCAL_SCOPE_METHOD, true},
    [LIST_LOCAL_VARIABLES] = {TABLE_LOCAL_VARIABLE, LOCAL_SCOPE_VARIABLE_LIST, 0, false},
    [LIST_LOCAL_CONSTANTS] = {TABLE_LOCAL_CONSTANT, LOCAL_SCOPE_CONSTANT_LIST, 0, false},
    [LIST_STATE_MACHINE] = {TABLE_STATE_MACHINE, 0, STATE_MACHINE_MOVE_NEXT, true},
    [LIST_CUSTOM_DEBUG] = {TABLE_CUSTOM_DEBUG, 0, CUSTOM_DEBUG_PARENT, true},
};

Column list_key_column(ListKind kind)
{
    return relations[kind].run ? 0 : relations[kind].key;
}

TableId list_table(ListKind kind)
{
    return relations[kind].table;
}

int32_t token_list_index(TokenList list, Token token)
{
    if (!list.scattered)
        return token - list.first < list.count ? (int32_t)(token - list.first) : -1;
    for (uint32_t i = 0; i < list.count; i++)
        if (list.scattered[i] == token)
            return (int32_t)i;
    return -1;
}

static TokenList all_rows(const Image *image, TableId table)
{
    return (TokenList){.first = token_make(table, 1), .count = metadata_row_count(image, table)};
}

/* How many of `rows`, which are sorted by `column`, have less than `value` there. */
static uint32_t count_below(const Image *image, TokenList rows, Column column, uint32_t value)
{
    ColumnView view = column_view(image, column);
    uint32_t low = 0, high = rows.count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (column_read(&view, token_list_at(rows, middle)) < value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

typedef struct {
    const Image *image;
    Column key;
} RowOrder;

static int compare_rows(const void *left, const void *right, void *data)
{
    const RowOrder *order = data;
    Token a = *(const Token *)left, b = *(const Token *)right;
    uint32_t a_key = read_column(order->image, a, order->key), b_key = read_column(order->image, b, order->key);
    return a_key != b_key ? (a_key > b_key) - (a_key < b_key) : (a > b) - (a < b);
}

static TokenList rows_in_key_order(const Image *image, ListKind kind)
{
    const Relation *relation = &relations[kind];
    TableId table = column_table(relation->key);
    TokenList rows = all_rows(image, table);
    if (rows.count <= 1 || (relation->is_sorted_by_key && image->sorted_tables >> table & 1))
        return rows;

    _Atomic(Token *) *cache = &((Image *)image)->rows_by_key[kind];
    Token *sorted = atomic_load(cache);
    if (!sorted) {
        Token *ours = keepable_alloc(rows.count * sizeof(Token));
        for (uint32_t i = 0; i < rows.count; i++)
            ours[i] = rows.first + i;
        qsort_r(ours, rows.count, sizeof(Token), compare_rows, &(RowOrder){image, relation->key});
        if (atomic_compare_exchange_strong(cache, &sorted, ours))
            sorted = ours;
        else
            keepable_free(ours);
    }
    rows.scattered = sorted;
    return rows;
}

static TokenList rows_with_key(const Image *image, Token owner, ListKind kind)
{
    Column column = relations[kind].key;
    uint32_t key = schema_encode(column, owner);
    if (key == 0)
        return (TokenList){0};
    TokenList rows = rows_in_key_order(image, kind);
    uint32_t start = count_below(image, rows, column, key), end = start;
    while (end < rows.count && read_column(image, token_list_at(rows, end), column) == key)
        end++;
    return (TokenList){rows.scattered ? rows.scattered + start : NULL, rows.first + start, end - start};
}

static TokenList run_of(const Image *image, Token head, const Relation *relation)
{
    uint32_t limit = metadata_row_count(image, relation->table) + 1;
    uint32_t start = read_column(image, head, relation->run);
    bool is_last = token_row(head) == metadata_row_count(image, column_table(relation->run));
    uint32_t end = is_last ? limit : read_column(image, head + 1, relation->run);
    end = MIN(end, limit);
    if (start == 0 || start >= end)
        return (TokenList){0};
    return (TokenList){.first = token_make(relation->table, start), .count = end - start};
}

TokenList metadata_list(const Image *image, Token owner, ListKind kind)
{
    if (UNLIKELY(image->growth))
        return growth_list(image->growth, owner, kind);
    const Relation *relation = &relations[kind];
    if (!relation->key)
        return run_of(image, owner, relation);
    TokenList rows = rows_with_key(image, owner, kind);
    return relation->run && rows.count ? run_of(image, token_list_at(rows, 0), relation) : rows;
}

Token metadata_find(const Image *image, Token owner, ListKind kind)
{
    TokenList rows = metadata_list(image, owner, kind);
    return rows.count ? token_list_at(rows, 0) : 0;
}

static Token member_owner(const Image *image, Token member, ListKind kind)
{
    if (!metadata_has(image, member))
        return 0;
    if (UNLIKELY(image->growth))
        return growth_member_owner(image, member);
    const Relation *relation = &relations[kind];
    TableId heads = column_table(relation->run);
    Token head = token_make(heads, count_below(image, all_rows(image, heads), relation->run, token_row(member) + 1));
    /* Callers index the owner's list by the member, so the two must agree even where the runs are out of order. */
    if (token_list_index(run_of(image, head, relation), member) < 0)
        return 0;
    return relation->key ? metadata_token(image, head, relation->key) : head;
}

Token metadata_owner(const Image *image, Token token)
{
    switch (token_table(token)) {
    case TABLE_FIELD: return member_owner(image, token, LIST_FIELDS);
    case TABLE_METHOD_DEF: return member_owner(image, token, LIST_METHODS);
    case TABLE_PARAM: return member_owner(image, token, LIST_PARAMS);
    case TABLE_PROPERTY: return member_owner(image, token, LIST_PROPERTIES);
    case TABLE_EVENT: return member_owner(image, token, LIST_EVENTS);
    case TABLE_GENERIC_PARAM: return metadata_token(image, token, GENERIC_PARAM_OWNER);
    case TABLE_TYPE_DEF:
        return metadata_token(image, metadata_find(image, token, LIST_ENCLOSING_CLASS), NESTED_CLASS_ENCLOSING);
    default: return 0;
    }
}
