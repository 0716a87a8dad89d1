/* vm/runtime/exception.c - makes the exceptions that C code throws, and reports one that nothing catches. */
#include "vm/runtime/exception.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "loader/files.h"
#include "vm/base/events.h"
#include "vm/runtime/call.h"
#include "vm/types/field.h"
#include "vm/types/known.h"
#include "vm/types/names.h"

#define EXCEPTION_FIELD(c_type, object, name) OBJECT_FIELD(c_type, object, CORELIB_FIELD("System", "Exception", name))

#define HRESULT_OUT_OF_MEMORY 0x8007000Eu

typedef struct {
    const char *name_space, *name;
} ClassName;

#define AS_CLASS_NAME(kind, name_space, name) [ERR_##kind] = {name_space, name},
static const ClassName class_names[ERR_KIND_COUNT] = {ERROR_KINDS(AS_CLASS_NAME)};
#undef AS_CLASS_NAME

static Handle shared_out_of_memory;

bool object_is_exception(const Object *object)
{
    const Type *exception = known_type(KNOWN_EXCEPTION), *type = object_type(object);
    return type->depth >= 1 && type->ancestors[1] == exception;
}

bool throw_object(Object *exception)
{
    current_thread->pending = exception;
    return false;
}

Object *exception_take(void)
{
    Object *exception = current_thread->pending;
    current_thread->pending = NULL;
    return exception;
}

/* ---- Running out of memory: no constructor runs, since that would allocate. ---- */

static Object *new_out_of_memory(void)
{
    Type *type = CORELIB_TYPE("System", "OutOfMemoryException");
    Object *exception = gc_allocate(&current_thread->mutator, &type->shape, 0, GC_ALLOC_NORMAL);
    if (exception)
        EXCEPTION_FIELD(uint32_t, exception, "_HResult") = HRESULT_OUT_OF_MEMORY;
    return exception;
}

void exception_prepare_out_of_memory(void)
{
    shared_out_of_memory = gc_handle_new(HANDLE_STRONG, new_out_of_memory());
    ASSERT(shared_out_of_memory && *shared_out_of_memory);
}

static Object *out_of_memory(void)
{
    Object *exception = new_out_of_memory();
    return exception ? exception : *shared_out_of_memory;
}

bool throw_out_of_memory(void)
{
    return throw_object(out_of_memory());
}

bool exception_is_shared(const Object *exception)
{
    return exception == *shared_out_of_memory;
}

/* ---- Making exceptions ---- */

/* The constructors with only a string may take it as a parameter's name, but this one always takes a message. */
static Method *find_message_constructor(Type *type)
{
    const Image *image = type->module->image;
    TokenList methods = metadata_list(image, type->token, LIST_METHODS);
    for (uint32_t i = 0; i < methods.count; i++) {
        Token token = token_list_at(methods, i);
        if (!string_equals(metadata_string(image, token, METHOD_DEF_NAME), ".ctor"))
            continue;
        Bytes blob = metadata_blob(image, token, METHOD_DEF_SIGNATURE);
        const uint8_t start[] = {CALLCONV_HAS_THIS, 2, ELEMENT_TYPE_VOID, ELEMENT_TYPE_STRING, ELEMENT_TYPE_CLASS};
        if (blob.size > sizeof start && memcmp(blob.data, start, sizeof start) == 0)
            return method_get(type, token, NULL);
    }
    return NULL;
}

Object *exception_new(Type *type, const char *text, Object *inner)
{
    KEEP_ERRNO;
    current_thread->pending = NULL;
    ROOT(inner);
    Object *exception = object_new(type);
    ROOT(exception);
    String *message = exception && text ? string_from_utf8(text) : NULL;
    ROOT(message);
    if (exception_is_pending())
        return exception_take();

    Method *constructor = message ? find_message_constructor(type) : NULL;
    Method *chosen = constructor ? constructor : corelib_method(type, ".ctor", 0);
    if (!call_words(chosen, NULL, (uintptr_t[]){(uintptr_t)exception, (uintptr_t)message, (uintptr_t)inner}))
        return exception_take();
    if (message && !constructor)
        gc_store(&EXCEPTION_FIELD(Object *, exception, "_message"), &message->header);
    return exception;
}

static Object *exception_of_kind(ErrorKind kind, const char *message)
{
    ASSERT(class_names[kind].name);
    if (kind == ERR_OUT_OF_MEMORY && !message)
        return out_of_memory();
    return exception_new(corelib_type(class_names[kind].name_space, class_names[kind].name), message, NULL);
}

Object *exception_from_kind(ErrorKind kind)
{
    return exception_of_kind(kind, NULL);
}

static const char *subject_field_name(ErrorKind kind)
{
    switch (kind) {
    case ERR_TYPE_LOAD: return "_className";
    case ERR_BAD_IMAGE: return "_fileName";
    case ERR_FILE_NOT_FOUND:
    case ERR_FILE_LOAD: return "<FileName>k__BackingField";
    default: return NULL;
    }
}

Object *exception_from_error(const Error *err)
{
    if (err->kind == ERR_PENDING) {
        ASSERT(exception_is_pending());
        return exception_take();
    }
    Object *exception = exception_of_kind(err->kind, err->message[0] ? err->message : NULL);
    const char *field_name = subject_field_name(err->kind);
    Type *type = object_type(exception);
    if (!field_name || !err->subject[0] || !string_equals(type_name(type), class_names[err->kind].name))
        return exception;

    ROOT(exception);
    const Field *field = corelib_field(type, field_name);
    String *subject = string_from_utf8(err->subject);
    if (!subject)
        return exception_take();
    gc_store(&OBJECT_FIELD(Object *, exception, field), &subject->header);
    return exception;
}

bool throw_error(const Error *err)
{
    return throw_object(exception_from_error(err));
}

bool throw_kind(ErrorKind kind, const char *format, ...)
{
    char *message;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&message, format, arguments);
    va_end(arguments);
    if (length < 0)
        return throw_out_of_memory();
    throw_object(exception_of_kind(kind, length ? message : NULL));
    free(message);
    return false;
}

bool throw_new(const char *name_space, const char *name, const char *message)
{
    return throw_object(exception_new(corelib_type(name_space, name), message, NULL));
}

bool throw_resource(const char *name_space, const char *name, const char *key)
{
    Method *look_up = CORELIB_METHOD("System", "SR", "GetResourceString", 1);
    uintptr_t key_string = (uintptr_t)string_from_utf8(key), message = 0;
    if (!key_string || !call_words(look_up, &message, &key_string))
        return false;
    Text text = {0};
    string_to_text(&text, (String *)message);
    throw_new(name_space, name, text_string(&text));
    text_free(&text);
    return false;
}

/* The part of a type's full name that follows its enclosing types. */
static const char *without_enclosing(const Text *name, const Type *type)
{
    while (type->element)
        type = type->element;
    const Type *enclosing = type->token && !type_is_generic_variable(type) ? type_enclosing(type) : NULL;
    Text prefix = {0};
    if (enclosing)
        type_format_name(&prefix, enclosing, NAME_NAMESPACE | NAME_FULL_INSTANTIATION);
    size_t skipped = enclosing ? prefix.length + strlen("+") : 0;
    text_free(&prefix);
    return text_string(name) + skipped;
}

bool throw_invalid_cast(const Type *from, const Type *to)
{
    Text from_name = {0}, to_name = {0};
    type_format_name(&from_name, from, NAME_NAMESPACE);
    type_format_name(&to_name, to, NAME_NAMESPACE);
    const char *short_from = without_enclosing(&from_name, from), *short_to = without_enclosing(&to_name, to);
    bool is_clear = !string_equals(short_from, short_to);
    if (string_equals(text_string(&from_name), text_string(&to_name)))
        throw_kind(ERR_INVALID_CAST, "[A]%s cannot be cast to [B]%s. They come from different assemblies or contexts.",
                   text_string(&from_name), text_string(&to_name));
    else
        throw_kind(ERR_INVALID_CAST, "Unable to cast object of type '%s' to type '%s'.",
                   is_clear ? short_from : text_string(&from_name), is_clear ? short_to : text_string(&to_name));
    text_free(&from_name);
    text_free(&to_name);
    return false;
}

/* ---- The end of the process ---- */

void exception_to_text(Text *text, Object *exception)
{
    ROOT(exception);
    Error err;
    Method *to_string =
        method_dispatch(object_type(exception), CORELIB_METHOD("System", "Object", "ToString", 0), &err);
    uintptr_t string = 0;
    if (to_string && call_words(to_string, &string, (uintptr_t[]){(uintptr_t)exception}) && string) {
        string_to_text(text, (String *)string);
        return;
    }
    exception_take();
    type_format_name(text, object_type(exception), NAME_NAMESPACE);
    Type *base = object_type(exception)->depth ? object_type(exception)->ancestors[1] : NULL;
    const String *message =
        base == known_type(KNOWN_EXCEPTION) ? EXCEPTION_FIELD(String *, exception, "_message") : NULL;
    if (message) {
        text_add(text, ": ");
        string_to_text(text, message);
    }
}

void exception_report_unhandled(Object *exception)
{
    ROOT(exception);
    current_thread->pending = NULL;
    Method *raise_event = CORELIB_METHOD("System", "AppContext", "OnUnhandledException", 1);
    if (!call_words(raise_event, NULL, (uintptr_t[]){(uintptr_t)exception}))
        exception_take();
    Text report = {0};
    text_add(&report, "Unhandled exception. ");
    exception_to_text(&report, exception);
    runtime_explain_abort(text_string(&report));
    if (files_were_missed())
        print_error("the program asked for Assembly.Location, which is empty in a packed program; if it needs its "
                    "files, pack it with --pack-extract");
}

static __thread const char *abort_reason;

void runtime_explain_abort(const char *reason)
{
    abort_reason = reason;
    fprintf(stderr, "%s\n", reason);
}

void runtime_abort(void)
{
    RAISE(crashed, abort_reason ? abort_reason : "The runtime aborted.");
    signal(SIGABRT, SIG_DFL);
    abort();
}
