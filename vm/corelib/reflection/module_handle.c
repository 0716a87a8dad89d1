/* vm/corelib/reflection/module_handle.c - ModuleHandle: resolves a module's tokens, and describes its file. */
#include "loader/image.h"
#include "vm/corelib/reflection/reflection.h"
#include "vm/types/construct.h"
#include "vm/types/field.h"

static GenericContext context_of(const uintptr_t *type_args, int32_t type_count, const uintptr_t *method_args,
                                 int32_t method_count)
{
    return (GenericContext){type_list_of_handles(type_args, type_count),
                            type_list_of_handles(method_args, method_count)};
}

static void resolve_type(QCallModule module, Token token, const uintptr_t *type_args, int32_t type_count,
                         const uintptr_t *method_args, int32_t method_count, ObjectOnStack result)
{
    Error err;
    GenericContext context = context_of(type_args, type_count, method_args, method_count);
    return_type(result, type_from_token(module.module, token, &context, &err), &err);
}

static Method *resolve_method(QCallModule module, Token token, const uintptr_t *type_args, int32_t type_count,
                              const uintptr_t *method_args, int32_t method_count)
{
    Error err;
    GenericContext context = context_of(type_args, type_count, method_args, method_count);
    Method *method = method_from_token(module.module, token, &context, &err);
    if (!method)
        throw_error(&err);
    return method;
}

static void resolve_field(QCallModule module, Token token, const uintptr_t *type_args, int32_t type_count,
                          const uintptr_t *method_args, int32_t method_count, ObjectOnStack result)
{
    Error err;
    GenericContext context = context_of(type_args, type_count, method_args, method_count);
    Field *field = field_from_token(module.module, token, &context, &err);
    /* The library takes this exception to mean a constant, which it then reads from metadata. */
    if (field && (field->attributes & FIELD_ATTR_LITERAL)) {
        error_set(&err, ERR_MISSING_FIELD, "The field '%s' is a constant, and has no handle.", field_name(field));
        field = NULL;
    }
    if (!field) {
        throw_error(&err);
        return;
    }
    Field *handle = CORELIB_FIELD("System", "RuntimeFieldInfoStub", "m_fieldHandle");
    *result.slot = object_new(handle->owner);
    if (*result.slot)
        OBJECT_FIELD(Field *, *result.slot, handle) = field;
}

static void get_global_type(QCallModule module, ObjectOnStack result)
{
    Error err;
    return_type(result, type_from_token(module.module, GLOBAL_TYPE_TOKEN, NULL, &err), &err);
}

static Token get_token(UNUSED QCallModule module)
{
    return MODULE_TOKEN;
}

/* A ReadyToRun file is described as the IL that it was compiled from. */
static void get_pe_kind(QCallModule module, int32_t *kind, int32_t *machine)
{
    enum { IL_ONLY = 1, REQUIRED_32BIT = 2, PE32_PLUS = 4, PREFERRED_32BIT = 16 };
    enum { MACHINE_I386 = 0x14C, READY_TO_RUN_LINUX_MARK = 0x7B79 };
    if (module.module->dynamic) {
        *kind = *machine = 0;
        return;
    }
    ImageKind image = image_kind(module.module->image);
    if (image.is_ready_to_run && image.was_platform_neutral) {
        *kind = IL_ONLY;
        *machine = MACHINE_I386;
        return;
    }
    *machine = image.is_ready_to_run ? image.machine ^ READY_TO_RUN_LINUX_MARK : image.machine;
    *kind = image.is_pe32_plus ? PE32_PLUS : 0;
    if (image.is_ready_to_run || (image.cli_flags & CLI_FLAG_IL_ONLY))
        *kind |= IL_ONLY;
    if (image.cli_flags & CLI_FLAG_32BIT_REQUIRED)
        *kind |= image.cli_flags & CLI_FLAG_32BIT_PREFERRED ? PREFERRED_32BIT : REQUIRED_32BIT;
    if (*kind == 0)
        *kind = REQUIRED_32BIT;
}

static void run_module_constructor(QCallModule module)
{
    module_initialize(module.module);
}

/* clang-format off */
ICALLS(module_handle,
    {"ModuleHandle_ResolveType", resolve_type,
     "void (QCallModule, int, nint*, int, nint*, int, ObjectHandleOnStack)", 0},
    {"ModuleHandle_ResolveMethod", resolve_method,
     "RuntimeMethodHandleInternal (QCallModule, int, nint*, int, nint*, int)", 0},
    {"ModuleHandle_ResolveField", resolve_field,
     "void (QCallModule, int, nint*, int, nint*, int, ObjectHandleOnStack)", 0},
    {"ModuleHandle_GetModuleType", get_global_type, "void (QCallModule, ObjectHandleOnStack)", 0},
    {"ModuleHandle_GetToken", get_token, "int (QCallModule)", ICALL_LEAF},
    {"ModuleHandle_GetPEKind", get_pe_kind, "void (QCallModule, int*, int*)", 0},
    {"ReflectionInvocation_RunModuleConstructor", run_module_constructor, "void (QCallModule)", 0});
/* clang-format on */
