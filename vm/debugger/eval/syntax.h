/* vm/debugger/eval/syntax.h - a C# expression as a tree. Types are written with the same nodes as values, since only
 * the look-up of a name tells the two apart. */
#pragma once

#include "vm/debugger/eval/operators.h"

typedef enum {
    NODE_LITERAL,     /* `value` */
    NODE_FORMAT,      /* an interpolated string: String.Format(`value`, `list`) */
    NODE_NAME,        /* `name`<`list`>; also this and base */
    NODE_MEMBER,      /* `left`.`name`<`list`> */
    NODE_CALL,        /* `left`(`list`) */
    NODE_INDEX,       /* `left`[`list`] */
    NODE_UNLESS_NULL, /* `left`?, before a member or an index */
    NODE_GROUP,       /* (`left`) */
    NODE_UNARY,       /* `sign` `left`: one of + - ! ~ * ^ */
    NODE_BINARY,      /* `left` `op` `right` */
    NODE_CONDITIONAL, /* `left` ? `right` : `third` */
    NODE_ASSIGN,      /* `left` = `right`; or `left` `op`= `right`, unless `op` is OP_COUNT */
    NODE_CAST,        /* (`right`)`left` */
    NODE_AS,          /* `left` as `right` */
    NODE_IS,          /* `left` is `right`. In that pattern, ! is `not`, && is `and` and || is `or` */
    NODE_RELATION,    /* a pattern: `op` `right` */
    NODE_DECLARATION, /* a pattern `left` `name`; or the argument out var `name` */
    NODE_REFERENCE,   /* the argument ref `left`, or out */
    NODE_TYPEOF,      /* these three of `left` */
    NODE_DEFAULT,
    NODE_SIZEOF,
    NODE_NEW,        /* new `left`(`list`) { `items` } */
    NODE_NEW_ARRAY,  /* new `left`[`right`] { `items` }; either of the first two may be NULL */
    NODE_ARRAY_TYPE, /* `left`[], of the rank `rank` */
    NODE_NULLABLE_TYPE,
} NodeKind;

typedef struct Node Node;
typedef VECTOR(Node *) NodeList;

struct Node {
    NodeKind kind;
    Operator op;
    char sign;
    bool is_postfix; /* of ++ and --, which are assignments */
    uint8_t rank;
    const char *name;
    Value *value;
    Node *left, *right, *third;
    NodeList list, items;
};

/* Parses one expression from the start of `*text`, and moves that past it and any spaces. */
Node *syntax_parse(Evaluator *ev, const char **text);
void syntax_expect_end(Evaluator *ev, const char *rest); /* a semicolon may be left */

/* ---- literals.c. Each moves `*text` past what it reads. ---- */

Value *literal_read_number(Evaluator *ev, const char **text);
Value *literal_read_char(Evaluator *ev, const char **text);
/* NULL unless a string starts there. `parse_hole` is for the expressions of an interpolated one. */
Node *literal_read_string(Evaluator *ev, const char **text, Node *(*parse_hole)(void *parser), void *parser);
