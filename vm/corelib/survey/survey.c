#include "vm/corelib/survey/survey.h"

#include <fnmatch.h>

#include "loader/opcodes.h"
#include "vm/base/path.h"
#include "vm/interop/icall.h"
#include "vm/jit/import/intrinsics.h"
#include "vm/types/construct.h"
#include "vm/types/contract.h"
#include "vm/types/field.h"
#include "vm/types/module.h"
#include "vm/types/signature_text.h"

/* Imports and intrinsics that need nothing of clivm, as "Type::Method". */
/* clang-format off */
static const char *const unused[] = {
    /* The compiler makes these in its own way. */
    "String::.ctor",
    /* Only CoreCLR and the code that it generates reach these. */
    "Array::CreateInstanceMDArray", "Array::Ctor", "AssemblyName::InitializeAssemblySpec", "CastHelpers::WriteBarrier",
    "Delegate::AdjustTarget", "Delegate::*Construct*", "Delegate::InitializeVirtualCallStub", "GenericsHelpers::*",
    "InitHelpers::*", "InternalCalls::*", "LoaderAllocatorScout::*", "MethodTable::GetLoaderAllocatorHandle",
    "MethodTable::GetMethodTableMatchingParentClass", "Mngd*ArrayMarshaler::*", "RuntimeHelpers::*TailCall*",
    "RuntimeHelpers::SetNextCall*", "StaticsHelpers::*", "String::StrCnsInternal", "StubHelpers::*",
    "Thread::CatchAtSafePoint", "ThrowHelpers::*", "TypeMapLazyDictionary::*Precached*", "VirtualDispatchHelpers::*",
    /* The C# compiler describes extension members with these, and nothing calls them. */
    "<G>$*",
    /* Only IL that clivm replaces reaches this. */
    "AppContext::<TryGetHostPropertyValue*",
    /* These serve tracing and hot reload, which are never on. */
    "AssemblyLoadContext::<Trace*", "RuntimeFieldHandle::GetEnCFieldAddr",
    /* Not supported: see docs/compatibility.md. */
    "ControlledExecution::AbortThread", "TrackerObjectManager::*",
};
/* clang-format on */

/* Each is the same import in a different release of .NET 10. */
#define ROW_OF_SOME_RELEASES "MetadataImport*GetMarshalAs"

typedef struct {
    Arena arena;
    Text *report;
    uint32_t count;
    VECTOR(const ICall *) bound;
} Survey;

static void note(Survey *survey, const char *kind, const char *subject, const char *fault)
{
    text_format(survey->report, "%-9s %s: %s\n", kind, subject, fault);
    survey->count++;
}

static const char *short_name(Survey *survey, const Method *method)
{
    return ARENA_JOIN(&survey->arena, type_name(method->owner), "::", method_name(method));
}

static const char *signature_of(Survey *survey, const Method *method)
{
    Text text = {0};
    signature_format(&text, corelib->image, method->token);
    const char *signature = arena_string(&survey->arena, text_string(&text));
    text_free(&text);
    return signature;
}

static bool is_unused(Survey *survey, const Method *method)
{
    for (size_t i = 0; i < COUNT_OF(unused); i++)
        if (fnmatch(unused[i], short_name(survey, method), 0) == 0)
            return true;
    return false;
}

/* ---- Imports ---- */

#define FOR_EACH_ROW(row)                                        \
    for (uint32_t table = 0; table < ICALL_TABLE_COUNT; table++) \
        for (const ICall *row = icall_table(table).start; row < icall_table(table).end; row++)

static void check_import(Survey *survey, Method *method)
{
    Error ignored;
    const ICall *known = icall_find(method, &ignored);
    if (!known && (intrinsic_replaces_body(method) || is_unused(survey, method)))
        return;
    const char *entry_point = icall_entry_point(method), *name = entry_point ? entry_point : short_name(survey, method);
    const ICall *namesake = NULL;
    FOR_EACH_ROW (row)
        namesake = string_equals(row->name, name) ? row : namesake;
    VECTOR_PUSH(&survey->arena, survey->bound, known ? known : namesake);
    if (!known)
        note(survey, "import", name,
             namesake ? ARENA_JOIN(&survey->arena, "is now ", signature_of(survey, method), "; clivm has ",
                                   namesake->signature)
                      : ARENA_JOIN(&survey->arena, "is new: ", signature_of(survey, method)));
}

static void check_rows(Survey *survey)
{
    FOR_EACH_ROW (row) {
        uint32_t i = 0;
        while (i < survey->bound.count && survey->bound.items[i] != row)
            i++;
        if (i == survey->bound.count && fnmatch(ROW_OF_SOME_RELEASES, row->name, 0) != 0)
            note(survey, "import", row->name,
                 row->flags & ICALL_REPLACES_IL ? "is gone or has changed, and clivm replaces its IL" : "is gone");
    }
}

/* ---- Intrinsics ---- */

/* IL that stands in for an expansion calls its own method at once, or does nothing but throw. */
static bool is_placeholder(Method *method)
{
    Error ignored;
    MethodBody body;
    if (!metadata_value(corelib->image, method->token, METHOD_DEF_RVA) ||
        !body_read(corelib->image, method->token, &body, &ignored))
        return false;
    CilInstruction cil = {0};
    while (cil_decode(body.il, cil.next_offset, &cil) && cil.op == CIL_LDARG)
        continue;
    Token callee = (Token)cil.operand;
    if (cil.op == CIL_CALL && token_table(callee) == TABLE_METHOD_SPEC)
        callee = metadata_token(corelib->image, callee, METHOD_SPEC_METHOD);
    if (cil.op == CIL_CALL)
        return callee == method->token;
    return cil.op == CIL_NEWOBJ && cil_decode(body.il, cil.next_offset, &cil) && cil.op == CIL_THROW &&
           metadata_find_attribute(corelib->image, method->token, "System.Runtime.CompilerServices",
                                   "IntrinsicAttribute");
}

static void check_intrinsic(Survey *survey, Method *method)
{
    if (is_placeholder(method) && intrinsic_is_missing(method) && !is_unused(survey, method))
        note(survey, "intrinsic", short_name(survey, method),
             ARENA_JOIN(&survey->arena, "has no IL to run: ", signature_of(survey, method)));
}

/* ---- Members that the VM names ---- */

static void check_name(Survey *survey, const CorelibName *name)
{
    if (!name->name_space || !name->type || name->first_version > contract->major)
        return;
    Error ignored;
    Type *type = corelib_find_type(name->name_space, name->type);
    bool is_found = type && (!name->name || (name->param_count == CORELIB_NOT_A_METHOD
                                                 ? field_find(type, name->name, &ignored) != NULL
                                                 : method_find(type, name->name, (uint32_t)name->param_count) != NULL));
    if (is_found)
        return;
    const char *subject =
        ARENA_JOIN(&survey->arena, name->name_space, ".", name->type, type ? "::" : "", type ? name->name : "");
    if (!strstr(text_string(survey->report), ARENA_JOIN(&survey->arena, " ", subject, ":")))
        note(survey, "member", subject,
             type && name->param_count != CORELIB_NOT_A_METHOD ? "is gone, or has other parameters" : "is gone");
}

static void check_names(Survey *survey)
{
#define AS_NAME(id, type_namespace, type_name) {.name_space = (type_namespace), .type = (type_name)},
    static const CorelibName known[] = {KNOWN_TYPES(AS_NAME)};
#undef AS_NAME
    extern const CorelibName __start_clivm_corelib_names[], __stop_clivm_corelib_names[];
    for (size_t i = 0; i < COUNT_OF(known); i++)
        check_name(survey, &known[i]);
    for (size_t i = 0; i < CONTRACT_MEMBER_COUNT; i++)
        check_name(survey, &contract->members[i]);
    for (const CorelibName *name = __start_clivm_corelib_names; name < __stop_clivm_corelib_names; name++)
        check_name(survey, name);
}

/* ---- Structures that the library reads in place ---- */

static void check_layouts(Survey *survey)
{
    static const struct {
        const char *type, *field;
        uint32_t offset;
    } mirrored[] = {
        {"MethodTable", "Flags", offsetof(Type, shape.flags)},
        {"MethodTable", "BaseSize", offsetof(Type, shape.base_size)},
        {"MethodTable", "ParentMethodTable", offsetof(Type, parent)},
        {"MethodTable", "AuxiliaryData", offsetof(Type, auxiliary)},
        {"MethodTable", "ElementType", offsetof(Type, element_handle)},
        {"MethodTableAuxiliaryData", "ExposedClassObjectRaw", offsetof(TypeAuxiliary, runtime_type)},
        {"TypeDesc", "_exposedClassObject", offsetof(Type, desc_runtime_type)},
    };
    for (size_t i = 0; i < COUNT_OF(mirrored); i++) {
        Error ignored;
        Type *type = corelib_find_type("System.Runtime.CompilerServices", mirrored[i].type);
        Field *field = type && type_lay_out(type, &ignored) ? field_find(type, mirrored[i].field, &ignored) : NULL;
        if (!field || field->offset != mirrored[i].offset)
            note(survey, "layout", ARENA_JOIN(&survey->arena, mirrored[i].type, "::", mirrored[i].field),
                 field ? "has moved" : "is gone");
    }
}

uint32_t survey_class_library(Text *report)
{
    Survey survey = {.report = report};
    check_names(&survey);
    check_layouts(&survey);
    for (Token token = token_make(TABLE_METHOD_DEF, 1); metadata_has(corelib->image, token); token++) {
        Error err;
        Method *method = method_from_token(corelib, token, NULL, &err);
        if (!method)
            note(&survey, "method", metadata_string(corelib->image, token, METHOD_DEF_NAME), err.message);
        else if (method_is_icall(method))
            check_import(&survey, method);
        else
            check_intrinsic(&survey, method);
    }
    check_rows(&survey);
    arena_free(&survey.arena);
    return survey.count;
}
