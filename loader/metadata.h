/* loader/metadata.h - reads an image's metadata in place: rows, heaps, and who owns which rows.
 *
 *     const char *name = metadata_string(image, type_def, TYPE_DEF_NAME);
 *     TokenList methods = metadata_list(image, type_def, LIST_METHODS);
 *     for (uint32_t i = 0; i < methods.count; i++)
 *         flags = metadata_value(image, token_list_at(methods, i), METHOD_DEF_FLAGS);
 *
 * Invariant: no input makes these functions read outside the image. A token that is out of range or of the wrong
 *   table, and a heap index that is out of range, yield 0, "" or no bytes. A token that they return is 0 when nil,
 *   and may be out of range: callers that owe an error ask metadata_has. What they return lives as long as the image.
 * Threads: any, with no lock, also while the image grows (loader/builder.h). */
#pragma once

#include "loader/tables.h"
#include "vm/base/base.h"

typedef uint32_t Token;
typedef struct Image Image;

static inline TableId token_table(Token token)
{
    return (TableId)(token >> 24);
}

/* Rows count from 1. */
static inline uint32_t token_row(Token token)
{
    return token & 0xFFFFFF;
}

static inline Token token_make(TableId table, uint32_t row)
{
    return (uint32_t)table << 24 | row;
}

enum { MODULE_TOKEN = TABLE_MODULE << 24 | 1, ASSEMBLY_TOKEN = TABLE_ASSEMBLY << 24 | 1 };
enum { GLOBAL_TYPE_TOKEN = TABLE_TYPE_DEF << 24 | 1 }; /* <Module> */

uint32_t metadata_row_count(const Image *image, TableId table);
bool metadata_has(const Image *image, Token token); /* whether it names a row, or a user string */

/* One column of the row `token`. Use the function that fits what the column holds. */
uint32_t metadata_value(const Image *image, Token token, Column column);
Token metadata_token(const Image *image, Token token, Column column);
const char *metadata_string(const Image *image, Token token, Column column);
Bytes metadata_blob(const Image *image, Token token, Column column);
const uint8_t *metadata_guid(const Image *image, Token token, Column column); /* 16 bytes; zeros if nil */

Bytes metadata_blob_at(const Image *image, uint32_t heap_offset);

/* An ldstr operand as UTF-16, perhaps unaligned; `size` counts bytes. `data` is NULL for a bad token. */
Bytes metadata_user_string(const Image *image, Token token);

/* Tokens in row order. They are consecutive unless `scattered` is set, so always go through token_list_at. */
typedef struct {
    const Token *scattered;
    Token first;
    uint32_t count;
} TokenList;

static inline Token token_list_at(TokenList list, uint32_t index)
{
    return list.scattered ? list.scattered[index] : list.first + index;
}

/* The position of `token` in `list`, or -1. */
int32_t token_list_index(TokenList list, Token token);

typedef enum {
    /*                       owner                            rows */
    LIST_FIELDS,          /* TypeDef                          Field */
    LIST_METHODS,         /* TypeDef                          MethodDef */
    LIST_PARAMS,          /* MethodDef                        Param */
    LIST_PROPERTIES,      /* TypeDef                          Property */
    LIST_EVENTS,          /* TypeDef                          Event */
    LIST_INTERFACE_IMPLS, /* TypeDef                          InterfaceImpl */
    LIST_METHOD_IMPLS,    /* TypeDef                          MethodImpl */
    LIST_NESTED_CLASSES,  /* the enclosing TypeDef            NestedClass: read NESTED_CLASS_NESTED */
    LIST_ENCLOSING_CLASS, /* the nested TypeDef               NestedClass */
    LIST_GENERIC_PARAMS,  /* TypeDef or MethodDef             GenericParam */
    LIST_CONSTRAINTS,     /* GenericParam                     GenericParamConstraint */
    LIST_ATTRIBUTES,      /* nearly anything                  CustomAttribute */
    LIST_SEMANTICS,       /* Property or Event                MethodSemantics */
    LIST_CONSTANT,        /* Field, Param or Property         Constant */
    LIST_CLASS_LAYOUT,    /* TypeDef                          ClassLayout */
    LIST_FIELD_LAYOUT,    /* Field                            FieldLayout */
    LIST_FIELD_RVA,       /* Field                            FieldRVA */
    LIST_FIELD_MARSHAL,   /* Field or Param                   FieldMarshal */
    LIST_IMPL_MAP,        /* MethodDef                        ImplMap */
    LIST_LOCAL_SCOPES,    /* MethodDef, in a PDB              LocalScope */
    LIST_LOCAL_VARIABLES, /* LocalScope                       LocalVariable */
    LIST_LOCAL_CONSTANTS, /* LocalScope                       LocalConstant */
    LIST_STATE_MACHINE,   /* a MoveNext, in a PDB             StateMachineMethod */
    LIST_CUSTOM_DEBUG,    /* nearly anything, in a PDB        CustomDebugInformation */
    LIST_KIND_COUNT,
} ListKind;

/* The rows that belong to `owner`: two reads or a binary search. In a growing image, those defined so far. */
TokenList metadata_list(const Image *image, Token owner, ListKind kind);

/* The first of that list, or 0: for the kinds of which an owner has at most one. */
Token metadata_find(const Image *image, Token owner, ListKind kind);

/* The TypeDef of a Field, MethodDef, Property or Event; the MethodDef of a Param; the owner of a GenericParam; the
 * TypeDef that encloses a TypeDef. 0 if there is none. A corrupt image can make enclosing types a cycle. */
Token metadata_owner(const Image *image, Token token);

/* The top-level TypeDef or ExportedType of that name, or 0. The first call hashes the image's type names. */
Token metadata_find_type(const Image *image, const char *name_space, const char *name);

/* The TypeDef nested in a TypeDef, or the ExportedType nested in an ExportedType, or 0. */
Token metadata_find_nested_type(const Image *image, Token enclosing, const char *name_space, const char *name);

/* The name of a TypeDef, TypeRef or ExportedType, or of the generic type that a TypeSpec instantiates. */
typedef struct {
    const char *name_space, *name;
} TypeName;
TypeName metadata_type_name(const Image *image, Token type);

/* The TypeDef, TypeRef or TypeSpec whose constructor a CustomAttribute row calls. */
Token metadata_attribute_type(const Image *image, Token attribute);

/* The first CustomAttribute row on `owner` whose type has that name, or 0. Loads nothing. */
Token metadata_find_attribute(const Image *image, Token owner, const char *name_space, const char *name);
