/* loader/body.h - a method's IL, its header and its exception clauses (ECMA-335 II.25.4). */
#pragma once

#include "loader/metadata.h"
#include "vm/base/error.h"

typedef struct MethodBody {
    Bytes il;
    uint32_t max_stack;
    bool init_locals;
    bool fat_clauses;   /* 24 bytes each, as six 32-bit fields in the order of Clause; otherwise 12 */
    Token locals_token; /* a StandAloneSig, or 0 */
    uint32_t clause_count;
    const uint8_t *clauses;
} MethodBody;

typedef enum { CLAUSE_CATCH = 0, CLAUSE_FILTER = 1, CLAUSE_FINALLY = 2, CLAUSE_FAULT = 4 } ClauseKind;

/* As the image states it: the importer checks the kind and the ranges. */
typedef struct Clause {
    ClauseKind kind;
    uint32_t try_offset, try_length;
    uint32_t handler_offset, handler_length;
    union {
        Token class_token;
        uint32_t filter_offset;
    };
} Clause;

/* Fails with BAD_IMAGE if the MethodDef has no body, or if the body does not lie within the image. */
bool body_read(const Image *image, Token method, MethodBody *body, Error *err);

/* Sets the body's clauses from the data sections that follow fat IL, as DynamicILInfo also supplies them. */
bool body_read_sections(Bytes sections, MethodBody *body, Error *err);

Clause body_clause(const MethodBody *body, uint32_t index);
