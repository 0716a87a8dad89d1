/* vm/diag/verify.c - takes every TypeDef through each stage of loading, and every method that can be to baseline code.
 */
#include "vm/diag/verify.h"

#include "vm/base/events.h"
#include "vm/base/options.h"
#include "vm/interop/icall.h"
#include "vm/runtime/exception.h"
#include "vm/tier/compile.h"
#include "vm/types/async.h"
#include "vm/types/construct.h"
#include "vm/types/field.h"

enum { NO_OFFSET = UINT32_MAX };

static struct {
    const Method *method; /* being compiled; the library's own methods may be compiled meanwhile */
    uint32_t types, methods, faults;
} progress;

#define AS_CLASS_NAME(kind, name_space, name) [ERR_##kind] = name,
static const char *const class_names[ERR_KIND_COUNT] = {ERROR_KINDS(AS_CLASS_NAME)};

/* Frees `line`, which names the culprit. A damaged name may hold anything, and still takes one line. */
static void report(Text *line, const Error *err)
{
    text_add(line, ": ");
    if (err->kind == ERR_PENDING)
        exception_to_text(line, exception_take());
    else
        text_format(line, "%s%s%s", class_names[err->kind], err->message[0] ? ": " : "", err->message);
    for (size_t i = 0; i < line->length; i++)
        if ((uint8_t)line->data[i] < ' ')
            line->data[i] = ' ';
    fprintf(options.report, "%s\n", text_string(line));
    text_free(line);
    progress.faults++;
}

static void report_method(const Method *method, uint32_t il_offset, const Error *err)
{
    Text line = {0};
    method_format_name(&line, method);
    if (il_offset != NO_OFFSET)
        text_format(&line, " at IL_%04x", il_offset);
    report(&line, err);
}

static void report_type(const Module *module, Token type_def, const char *member, const Error *err)
{
    Text line = {0};
    TypeName name = metadata_type_name(module->image, type_def);
    text_format(&line, "%s%s%s%s%s (token 0x%08x)", name.name_space, *name.name_space ? "." : "", name.name,
                member ? "::" : "", member ? member : "", type_def);
    report(&line, err);
}

static void note_instruction(const Method *method, uint32_t il_offset, const Error *err)
{
    if (method == progress.method)
        report_method(method, il_offset, err);
}

static bool has_il(Method *method)
{
    return metadata_value(method_module(method)->image, method->token, METHOD_DEF_RVA) && !method_is_icall(method);
}

static void verify_method(Method *method)
{
    Error err;
    bool is_compiled = !method->args && !method->owner->args && has_il(method);
    if (is_compiled && method_is_runtime_async(method))
        method = method_async_body(method);
    progress.method = method;
    progress.methods += is_compiled;
    if (!method_signature(method, &err) || (is_compiled && !compile_baseline(method, &err)))
        report_method(method, NO_OFFSET, &err);
    progress.method = NULL;
}

static void verify_type(Module *module, Token type_def)
{
    Error err;
    const TypeList *interfaces;
    Field *fields;
    uint32_t field_count;
    progress.types++;
    Type *type = type_from_token(module, type_def, NULL, &err);
    if (!type || !type_prepare(type, &err) || !type_interfaces(type, &interfaces, &err) ||
        !type_fields(type, &fields, &field_count, &err)) {
        report_type(module, type_def, NULL, &err);
        return;
    }
    for (Field *field = fields; field < fields + field_count; field++)
        if (!(field->attributes & FIELD_ATTR_LITERAL) && !field_load(field, &err))
            report_type(module, type_def, field_name(field), &err);
    TokenList methods = metadata_list(module->image, type_def, LIST_METHODS);
    for (uint32_t i = 0; i < methods.count; i++)
        verify_method(method_get(type, token_list_at(methods, i), NULL));
}

uint32_t verify_module(Module *module)
{
    static Subscriber subscriber = {.instruction_failed = note_instruction};
    events_subscribe(&subscriber);
    for (uint32_t row = 1; row <= metadata_row_count(module->image, TABLE_TYPE_DEF); row++)
        verify_type(module, token_make(TABLE_TYPE_DEF, row));
    fprintf(options.report, "%u types, %u methods, %u faults\n", progress.types, progress.methods, progress.faults);
    return progress.faults;
}
