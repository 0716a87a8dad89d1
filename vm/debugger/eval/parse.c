/* vm/debugger/eval/parse.c - parses a C# expression by recursive descent, straight from its text.
 *
 * Where the grammar is ambiguous, as between a cast and parentheses, the skip_ functions look ahead. Each returns the
 * place after what it skips, or NULL. */
#include <ctype.h>

#include "vm/base/path.h"
#include "vm/debugger/eval/names.h"
#include "vm/debugger/eval/syntax.h"

/* Both bound the depth of recursion, here and in the evaluation, since the stopped thread may have little stack. */
enum { MAX_DEPTH = 64, MAX_NODES = 400, IS_PRECEDENCE = 8 };

typedef struct {
    Evaluator *ev;
    const char *next; /* never at a space */
    uint32_t depth, node_count;
} Parser;

static Node *parse_expression(Parser *p);
static Node *parse_unary(Parser *p);
static Node *parse_binary(Parser *p, uint32_t lowest_precedence);

/* ---- Words and symbols ---- */

static bool is_name_start(char letter)
{
    return isalpha((uint8_t)letter) || letter == '_' || (uint8_t)letter >= 0x80;
}

static const char *skip_spaces(const char *next)
{
    return next + strspn(next, " \t\r\n");
}

/* $exception is a name too. */
static size_t name_length(const char *start)
{
    const char *next = start + (*start == '@' || *start == '$');
    if (!is_name_start(*next))
        return 0;
    while (is_name_start(*next) || isdigit((uint8_t)*next))
        next++;
    return (size_t)(next - start);
}

/* A keyword must be the whole of a name. */
static const char *skip(const char *next, const char *text)
{
    size_t length = strlen(text);
    if (!next || strncmp(next, text, length) != 0 || (is_name_start(*text) && name_length(next) != length))
        return NULL;
    return skip_spaces(next + length);
}

static bool take(Parser *p, const char *text)
{
    const char *after = skip(p->next, text);
    p->next = after ? after : p->next;
    return after;
}

static _Noreturn void fail_expecting(const Parser *p, const char *what)
{
    if (skip(p->next, "=>"))
        eval_fail(p->ev, "Lambda expressions are not supported.");
    if (!*p->next)
        eval_fail(p->ev, "Syntax error: expected %s at the end.", what);
    eval_fail(p->ev, "Syntax error: expected %s before '%.20s'.", what, p->next);
}

static void expect(Parser *p, const char *text)
{
    if (!take(p, text))
        fail_expecting(p, eval_format(p->ev, "'%s'", text));
}

static const char *parse_name(Parser *p)
{
    p->next = skip(skip(p->next, "global"), "::") ?: p->next;
    size_t length = name_length(p->next), at_sign = *p->next == '@';
    if (!length)
        fail_expecting(p, "a name");
    const char *name = arena_substring(&p->ev->arena, p->next + at_sign, length - at_sign);
    p->next = skip_spaces(p->next + length);
    return name;
}

/* The longest operator at that place, or OP_COUNT. */
static Operator find_operator(const char *next)
{
    Operator found = OP_COUNT;
    for (Operator op = 0; op < OP_COUNT; op++)
        if (skip(next, operator_info[op].text) &&
            (found == OP_COUNT || strlen(operator_info[op].text) > strlen(operator_info[found].text)))
            found = op;
    return found;
}

static Node *make(Parser *p, Node node)
{
    if (++p->node_count > MAX_NODES)
        eval_fail(p->ev, "The expression is too long.");
    return memcpy(ARENA_NEW(&p->ev->arena, Node), &node, sizeof node);
}

static Node *make_literal(Parser *p, Value *value)
{
    p->next = skip_spaces(p->next);
    return make(p, (Node){NODE_LITERAL, .value = value});
}

static Node *nested(Parser *p, Node *(*parse)(Parser *p))
{
    if (++p->depth > MAX_DEPTH)
        eval_fail(p->ev, "The expression is nested too deeply.");
    Node *node = parse(p);
    p->depth--;
    return node;
}

static NodeList parse_list(Parser *p, Node *(*parse_item)(Parser *p), const char *closing)
{
    NodeList list = {0};
    for (bool has_more = !skip(p->next, closing); has_more; has_more = take(p, ",") && !skip(p->next, "}")) {
        Node *item = nested(p, parse_item);
        VECTOR_PUSH(&p->ev->arena, list, item);
    }
    expect(p, closing);
    return list;
}

/* ---- Types ---- */

static const char *skip_type(const char *next, uint32_t depth);

static const char *skip_type_arguments(const char *next, uint32_t depth)
{
    for (next = skip(next, "<"); next && (next = skip_type(next, depth + 1)) && *next == ',';)
        next = skip(next, ",");
    return skip(next, ">");
}

static const char *skip_rank(const char *next)
{
    for (next = skip(next, "["); next && *next == ',';)
        next = skip(next, ",");
    return skip(next, "]");
}

/* In `x is T ? a : b`, the question mark is no part of the type. */
static const char *skip_nullable_mark(const char *next)
{
    const char *after = skip(next, "?");
    return after && (!*after || strchr(")>,[]", *after)) ? after : NULL;
}

static const char *skip_type(const char *next, uint32_t depth)
{
    for (const char *part = next; part; part = skip(next, ".")) {
        if (!name_length(part) || depth > MAX_DEPTH)
            return NULL;
        next = skip_spaces(part + name_length(part));
        next = skip_type_arguments(next, depth) ?: next;
    }
    for (const char *after; (after = skip_nullable_mark(next) ?: skip_rank(next));)
        next = after;
    return next;
}

static Node *parse_type(Parser *p);

/* In an expression, `a < b > c` has type arguments only if what follows could not begin an operand. */
static Node *parse_generic_name(Parser *p, Node *left, bool is_in_type)
{
    Node *node = make(p, (Node){left ? NODE_MEMBER : NODE_NAME, .left = left, .name = parse_name(p)});
    const char *after = skip_type_arguments(p->next, 0);
    if (after && (is_in_type || !*after || strchr("().],:?", *after)) && take(p, "<"))
        node->list = parse_list(p, parse_type, ">");
    return node;
}

/* In int[][,] the first brackets are those of the outermost array. */
static Node *parse_ranks(Parser *p, Node *element)
{
    Node *type = element, **innermost = &type;
    for (const char *after; (after = skip_rank(p->next)); p->next = after) {
        uint32_t rank = 1;
        for (const char *next = p->next; next < after; next++)
            rank += *next == ',';
        *innermost = make(p, (Node){NODE_ARRAY_TYPE, .left = element, .rank = (uint8_t)MIN(rank, UINT8_MAX)});
        innermost = &(*innermost)->left;
    }
    return type;
}

static Node *parse_element_type(Parser *p)
{
    Node *type = parse_generic_name(p, NULL, true);
    while (take(p, "."))
        type = parse_generic_name(p, type, true);
    return skip_nullable_mark(p->next) && take(p, "?") ? make(p, (Node){NODE_NULLABLE_TYPE, .left = type}) : type;
}

static Node *parse_type(Parser *p)
{
    return parse_ranks(p, parse_element_type(p));
}

/* ---- Primary expressions ---- */

static Node *parse_argument(Parser *p)
{
    if (!take(p, "out") && !take(p, "ref"))
        return parse_expression(p);
    const char *after_type = skip_type(p->next, 0);
    if (after_type && name_length(after_type))
        p->next = after_type; /* the parameter has the type */
    else if (!skip(p->next, "_"))
        return make(p, (Node){NODE_REFERENCE, .left = parse_unary(p)});
    return make(p, (Node){NODE_DECLARATION, .name = parse_name(p)});
}

static Node *parse_new(Parser *p)
{
    Node *node = make(p, (Node){NODE_NEW_ARRAY, .left = *p->next == '[' ? NULL : parse_element_type(p)});
    if (take(p, "[")) {
        node->right = *p->next == ']' ? NULL : parse_expression(p);
        expect(p, "]");
        node->left = node->left ? parse_ranks(p, node->left) : NULL;
    } else {
        node->kind = NODE_NEW;
        if (*p->next != '{') {
            expect(p, "(");
            node->list = parse_list(p, parse_argument, ")");
        }
    }
    if (take(p, "{"))
        node->items = parse_list(p, parse_expression, "}");
    return node;
}

static Node *parse_in_parentheses(Parser *p, NodeKind kind, Node *(*parse)(Parser *p))
{
    expect(p, "(");
    Node *node = make(p, (Node){kind, .left = nested(p, parse)});
    expect(p, ")");
    return node;
}

static Node *parse_hole(void *parser)
{
    Parser *p = parser;
    p->next = skip_spaces(p->next);
    return nested(p, parse_expression);
}

static Node *parse_primary(Parser *p)
{
    Evaluator *ev = p->ev;
    Node *string = literal_read_string(ev, &p->next, parse_hole, p);
    if (string) {
        p->next = skip_spaces(p->next);
        return make(p, *string);
    }
    if (isdigit((uint8_t)p->next[*p->next == '.']))
        return make_literal(p, literal_read_number(ev, &p->next));
    if (*p->next == '\'')
        return make_literal(p, literal_read_char(ev, &p->next));
    if (*p->next == '(')
        return parse_in_parentheses(p, NODE_GROUP, parse_expression);
    if (take(p, "null"))
        return make_literal(p, value_null(ev));
    if (take(p, "true"))
        return make_literal(p, value_of_bool(ev, true));
    if (take(p, "false"))
        return make_literal(p, value_of_bool(ev, false));
    if (take(p, "new"))
        return nested(p, parse_new);
    if (take(p, "typeof"))
        return parse_in_parentheses(p, NODE_TYPEOF, parse_type);
    if (take(p, "default"))
        return parse_in_parentheses(p, NODE_DEFAULT, parse_type);
    if (take(p, "sizeof"))
        return parse_in_parentheses(p, NODE_SIZEOF, parse_type);
    if (take(p, "nameof"))
        return make_literal(
            p, value_of_text(ev, parse_in_parentheses(p, NODE_GROUP, parse_element_type)->left->name ?: ""));
    if (skip(p->next, "await") && name_length(skip(p->next, "await")))
        eval_fail(ev, "await is not supported, since the other threads are stopped.");
    if (!name_length(p->next))
        fail_expecting(p, "an expression");
    return parse_generic_name(p, NULL, false);
}

static Node *make_increment(Parser *p, Node *target, char sign, bool is_postfix)
{
    return make(p, (Node){NODE_ASSIGN, sign == '+' ? OP_ADD : OP_SUBTRACT, .is_postfix = is_postfix, .left = target,
                          .right = make_literal(p, value_of_int(p->ev, 1))});
}

static Node *parse_postfix(Parser *p)
{
    for (Node *node = parse_primary(p);;) {
        char sign = *p->next;
        bool is_conditional =
            sign == '?' && (p->next[1] == '[' || (p->next[1] == '.' && !isdigit((uint8_t)p->next[2])));
        if (is_conditional && take(p, "?"))
            node = make(p, (Node){NODE_UNLESS_NULL, .left = node});
        else if (take(p, "."))
            node = parse_generic_name(p, node, false);
        else if (take(p, "("))
            node = make(p, (Node){NODE_CALL, .left = node, .list = parse_list(p, parse_argument, ")")});
        else if (take(p, "["))
            node = make(p, (Node){NODE_INDEX, .left = node, .list = parse_list(p, parse_expression, "]")});
        else if (take(p, "++") || take(p, "--"))
            node = make_increment(p, node, sign, true);
        else if (skip(p->next, "!=") || !take(p, "!"))
            return node;
    }
}

/* ---- Operators ---- */

/* (T)x is a cast, and (a)-b is not, unless `a` is a keyword. */
static bool is_at_cast(const Parser *p)
{
    const char *type = skip(p->next, "("), *after = type ? skip(skip_type(type, 0), ")") : NULL;
    if (!after || !*after || skip(after, "is") || skip(after, "as") || skip(after, "!="))
        return false;
    bool is_keyword = name_of_keyword_type(arena_substring(&p->ev->arena, type, name_length(type))) &&
                      *skip_spaces(type + name_length(type)) != '.';
    return is_keyword || name_length(after) || isdigit((uint8_t)*after) || strchr("(!~\"'$@", *after);
}

static Node *parse_unary(Parser *p)
{
    char sign = *p->next;
    if (take(p, "++") || take(p, "--"))
        return make_increment(p, nested(p, parse_unary), sign, false);
    if (sign && strchr("+-!~*^", sign)) {
        p->next = skip_spaces(p->next + 1);
        return make(p, (Node){NODE_UNARY, .sign = sign, .left = nested(p, parse_unary)});
    }
    if (!is_at_cast(p))
        return parse_postfix(p);
    Node *cast = parse_in_parentheses(p, NODE_CAST, parse_type);
    cast->right = cast->left;
    cast->left = nested(p, parse_unary);
    return cast;
}

static Node *parse_simple_pattern(Parser *p)
{
    if (take(p, "not"))
        return make(p, (Node){NODE_UNARY, .sign = '!', .left = nested(p, parse_simple_pattern)});
    Operator op = find_operator(p->next);
    if (op >= OP_LESS && op <= OP_GREATER_EQUAL && take(p, operator_info[op].text))
        return make(p, (Node){NODE_RELATION, op, .right = parse_binary(p, IS_PRECEDENCE + 1)});
    if (!name_length(p->next) || skip(p->next, "null") || skip(p->next, "true") || skip(p->next, "false"))
        return parse_binary(p, IS_PRECEDENCE + 1);
    Node *type = parse_type(p); /* or a named constant */
    if (!name_length(p->next) || skip(p->next, "and") || skip(p->next, "or"))
        return type;
    return make(p, (Node){NODE_DECLARATION, .left = type, .name = parse_name(p)});
}

static Node *parse_pattern(Parser *p)
{
    Node *pattern = parse_simple_pattern(p);
    while (take(p, "and"))
        pattern = make(p, (Node){NODE_BINARY, OP_AND_ALSO, .left = pattern, .right = parse_simple_pattern(p)});
    return take(p, "or") ? make(p, (Node){NODE_BINARY, OP_OR_ELSE, .left = pattern, .right = nested(p, parse_pattern)})
                         : pattern;
}

static bool is_at_assignment(const Parser *p, Operator op)
{
    return op == OP_COUNT ? *p->next == '=' && p->next[1] != '>' : p->next[strlen(operator_info[op].text)] == '=';
}

static Node *parse_binary(Parser *p, uint32_t lowest_precedence)
{
    for (Node *left = parse_unary(p);;) {
        Operator op = find_operator(p->next);
        if (lowest_precedence <= IS_PRECEDENCE && take(p, "is")) {
            left = make(p, (Node){NODE_IS, .left = left, .right = nested(p, parse_pattern)});
        } else if (lowest_precedence <= IS_PRECEDENCE && take(p, "as")) {
            left = make(p, (Node){NODE_AS, .left = left, .right = parse_type(p)});
        } else if (op != OP_COUNT && operator_info[op].precedence >= lowest_precedence && !is_at_assignment(p, op)) {
            expect(p, operator_info[op].text);
            left = make(
                p, (Node){NODE_BINARY, op, .left = left, .right = parse_binary(p, operator_info[op].precedence + 1u)});
        } else {
            return left;
        }
    }
}

static Node *parse_expression(Parser *p)
{
    Node *left = parse_binary(p, 0);
    Operator op = find_operator(p->next);
    if (is_at_assignment(p, op)) {
        p->next = skip_spaces(strchr(p->next + (op == OP_COUNT ? 0 : strlen(operator_info[op].text)), '=') + 1);
        return make(p, (Node){NODE_ASSIGN, op, .left = left, .right = nested(p, parse_expression)});
    }
    if (skip(p->next, "=>"))
        fail_expecting(p, "an operator");
    if (!take(p, "?"))
        return left;
    Node *node = make(p, (Node){NODE_CONDITIONAL, .left = left, .right = nested(p, parse_expression)});
    expect(p, ":");
    node->third = nested(p, parse_expression);
    return node;
}

Node *syntax_parse(Evaluator *ev, const char **text)
{
    Parser parser = {.ev = ev, .next = skip_spaces(*text)};
    Node *node = parse_expression(&parser);
    *text = parser.next;
    return node;
}

void syntax_expect_end(Evaluator *ev, const char *rest)
{
    if (rest[strspn(rest, "; \t\r\n")])
        eval_fail(ev, "Syntax error: '%.20s' was not expected.", rest);
}
