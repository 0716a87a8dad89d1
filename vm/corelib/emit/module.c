/* vm/corelib/emit/module.c - AssemblyBuilder and ModuleBuilder: a dynamic module, and its references to others.
 *
 * A reference means the very module that the program's Type or MethodInfo came from, whatever its name would bind to.
 */
#include "loader/identity.h"
#include "loader/signature.h"
#include "vm/base/path.h"
#include "vm/binder/resolve_events.h"
#include "vm/binder/unload.h"
#include "vm/corelib/emit/emit.h"
#include "vm/corelib/reflection/unload_pacing.h"

#include <sys/random.h>

uint32_t emit_name(Image *image, const uint16_t *name)
{
    SCOPED_ARENA(arena);
    return builder_string(image, arena_from_utf16(&arena, name));
}

static uint32_t new_module_id(Image *image)
{
    uint8_t guid[16];
    if (getrandom(guid, sizeof guid, 0) != sizeof guid)
        fatal("the kernel gives no random numbers");
    guid[7] = (guid[7] & 0x0F) | 0x40; /* RFC 4122: version 4 */
    guid[8] = (guid[8] & 0x3F) | 0x80;
    return builder_guid(image, guid);
}

static void create_assembly(ObjectOnStack context, const NameParts *parts, uint32_t hash_algorithm, uint32_t access,
                            ObjectOnStack result)
{
    enum { HASH_SHA1 = 0x8004, ACCESS_COLLECT = 8 };
    SCOPED_ARENA(arena);
    AssemblyName name = assembly_name_from_parts(&arena, parts);
    if (!*name.name) {
        throw_kind(ERR_ARGUMENT, "AssemblyName.Name cannot be null or an empty string.");
        return;
    }
    LoadContext *owner = *context.slot ? context_of_object(*context.slot) : &default_context;
    if ((access & ACCESS_COLLECT || is_in_zone(owner)) && !unload_pacing_make_room())
        return;
    for (size_t i = 0; i < COUNT_OF(name.version); i++)
        if (name.version[i] == UINT16_MAX) /* a part that the Version leaves out */
            name.version[i] = 0;
    Image *image = builder_new_image();
    BUILDER_ADD(image, TABLE_MODULE, 0, 0, builder_string(image, "RefEmit_InMemoryManifestModule"),
                new_module_id(image), 0, 0);
    BUILDER_ADD(image, TABLE_TYPE_DEF, 0, 0, builder_string(image, "<Module>"), 0, 0, 0, 0);
    BUILDER_ADD(image, TABLE_ASSEMBLY, 0, hash_algorithm ? hash_algorithm : HASH_SHA1, name.version[0], name.version[1],
                name.version[2], name.version[3], name.flags, builder_blob(image, name.public_key),
                builder_string(image, name.name), builder_string(image, name.culture ? name.culture : ""));
    Module *module = assembly_add_dynamic(owner, image, access & ACCESS_COLLECT);
    resolve_events_announce_load(module);
    *result.slot = module_assembly_object(module);
    if (access & ACCESS_COLLECT && *result.slot) {
        unload_pacing_watch(module);
        unload_retire(module, ASSEMBLY_COST_BYTES);
    }
}

/* ---- Bringing another module's tokens and signatures into this one ---- */

typedef struct {
    Module *to, *from;
    Reader in;
    Text out;
    uint32_t depth;
} Translation;

/* Assemblies of one name from several contexts get a row each: the hash column tells them apart. */
static Token add_reference(Module *module, AssemblyName name, Module *target)
{
    Image *image = module->image;
    uint8_t token[KEY_TOKEN_BYTES];
    bool has_key = identity_key_token(&name, token);
    Token row =
        BUILDER_INTERN(image, TABLE_ASSEMBLY_REF, name.version[0], name.version[1], name.version[2], name.version[3],
                       name.flags & ~ASSEMBLY_ATTR_PUBLIC_KEY, emit_blob(image, token, has_key ? sizeof token : 0),
                       builder_string(image, name.name), builder_string(image, name.culture),
                       emit_blob(image, (const uint8_t *)&target, sizeof target));
    module_set_reference(module, row, target);
    return row;
}

/* Adding a reference would find an equal one too, but only after hashing the public key. */
static Token scope_of(Module *module, Module *target)
{
    Token known = target == module ? MODULE_TOKEN : module_find_reference(module, target);
    return known ? known : add_reference(module, image_assembly_name(target->image, ASSEMBLY_TOKEN), target);
}

static Token add_type_ref(Image *image, Token scope, TypeName name)
{
    return BUILDER_INTERN(image, TABLE_TYPE_REF, scope, builder_string(image, name.name),
                          builder_string(image, name.name_space));
}

/* A reference that its own module cannot resolve is copied by name, and fails only where it is used. */
static Token translate_reference(const Translation *t, Token assembly_ref)
{
    Error ignored;
    Module *target = module_resolve_reference(t->from, assembly_ref, &ignored);
    if (target)
        return scope_of(t->to, target);
    exception_take();
    return add_reference(t->to, image_assembly_name(t->from->image, assembly_ref), NULL);
}

static void copy_type(Translation *t);

static uint32_t finish(Translation *t)
{
    uint32_t blob = emit_blob(t->to->image, (const uint8_t *)t->out.data, (int32_t)t->out.length);
    text_free(&t->out);
    return blob;
}

static Token translate_token(Translation *t, Token token, uint32_t depth)
{
    const Image *from = t->from->image;
    if (depth >= SIGNATURE_MAX_DEPTH || !metadata_has(from, token)) {
        signature_reject(&t->in);
        return 0;
    }
    if (token_table(token) == TABLE_TYPE_SPEC) {
        Translation spec = {t->to, t->from, reader_of(metadata_blob(from, token, TYPE_SPEC_SIGNATURE)), .depth = depth};
        copy_type(&spec);
        if (spec.in.overrun)
            signature_reject(&t->in);
        return BUILDER_INTERN(t->to->image, TABLE_TYPE_SPEC, finish(&spec));
    }
    Token scope = token_table(token) == TABLE_TYPE_DEF ? metadata_owner(from, token)
                                                       : metadata_token(from, token, TYPE_REF_SCOPE);
    if (token_table(scope) == TABLE_TYPE_DEF || token_table(scope) == TABLE_TYPE_REF)
        scope = translate_token(t, scope, depth + 1);
    else
        scope = token_table(scope) == TABLE_ASSEMBLY_REF ? translate_reference(t, scope) : scope_of(t->to, t->from);
    return add_type_ref(t->to->image, scope, metadata_type_name(from, token));
}

/* Copies what has been read since `start`. */
static void copy_from(Translation *t, const uint8_t *start)
{
    text_add_bytes(&t->out, (const char *)start, (size_t)(t->in.next - start));
}

static void copy_token(Translation *t)
{
    Token token = translate_token(t, signature_read_token(&t->in), t->depth);
    uint32_t tag = token_table(token) == TABLE_TYPE_SPEC ? 2 : 1;
    uint8_t bytes[sizeof(uint32_t)];
    text_add_bytes(&t->out, (const char *)bytes, signature_write_compressed(bytes, token_row(token) << 2 | tag));
}

static void copy_types(Translation *t, uint32_t count)
{
    for (; count > 0 && !t->in.overrun; count--)
        copy_type(t);
}

static void copy_method_signature(Translation *t)
{
    const uint8_t *start = t->in.next;
    uint32_t param_count = signature_read_head(&t->in).param_count;
    copy_from(t, start);
    copy_types(t, param_count + 1);
}

static void copy_type(Translation *t)
{
    if (++t->depth > SIGNATURE_MAX_DEPTH)
        signature_reject(&t->in);
    const uint8_t *start = t->in.next;
    uint8_t code = read_u8(&t->in);
    copy_from(t, start);
    switch (code) {
    case ELEMENT_TYPE_CLASS:
    case ELEMENT_TYPE_VALUETYPE: copy_token(t); break;
    case ELEMENT_TYPE_CMOD_REQD:
    case ELEMENT_TYPE_CMOD_OPT:
        copy_token(t);
        copy_type(t);
        break;
    case ELEMENT_TYPE_PTR:
    case ELEMENT_TYPE_BYREF:
    case ELEMENT_TYPE_SZARRAY:
    case ELEMENT_TYPE_SENTINEL: copy_type(t); break;
    case ELEMENT_TYPE_FNPTR: copy_method_signature(t); break;
    case ELEMENT_TYPE_VAR:
    case ELEMENT_TYPE_MVAR:
        read_compressed(&t->in);
        copy_from(t, start + 1);
        break;
    case ELEMENT_TYPE_ARRAY:
        copy_type(t);
        start = t->in.next;
        signature_read_array_shape(&t->in);
        copy_from(t, start);
        break;
    case ELEMENT_TYPE_GENERICINST: {
        copy_type(t);
        start = t->in.next;
        uint32_t count = read_compressed(&t->in);
        copy_from(t, start);
        copy_types(t, count);
        break;
    }
    default: break;
    }
    t->depth--;
}

/* A MemberRef under `parent` with the name and signature of a Field or MethodDef of `from`. */
static Token add_member_like(Module *module, Token parent, Module *from, Token member)
{
    bool is_field = token_table(member) == TABLE_FIELD;
    const char *name = metadata_string(from->image, member, is_field ? FIELD_NAME : METHOD_DEF_NAME);
    Bytes signature = metadata_blob(from->image, member, is_field ? FIELD_SIGNATURE : METHOD_DEF_SIGNATURE);
    Translation t = {module, from, reader_of(signature), .depth = 0};
    if (from == module) {
        text_add_bytes(&t.out, (const char *)signature.data, signature.size);
    } else if (is_field) {
        read_u8(&t.in);
        copy_from(&t, signature.data);
        copy_type(&t);
    } else {
        copy_method_signature(&t);
    }
    uint32_t blob = finish(&t);
    if (t.in.overrun)
        return throw_kind(ERR_BAD_IMAGE, "The signature of '%s' in assembly '%s' is malformed.", name, from->name);
    return BUILDER_INTERN(module->image, TABLE_MEMBER_REF, parent, builder_string(module->image, name), blob);
}

/* ---- The imports ---- */

static bool check_collectibility(const Module *module, const Module *target)
{
    return module_is_collectible(module) || !module_is_collectible(target) ||
           throw_kind(ERR_NOT_SUPPORTED, "A non-collectible assembly may not reference a collectible assembly.");
}

/* The name comes from Type.FullName, which escapes the characters that type names reserve. */
static char *unescape(char *name)
{
    char *end = name;
    for (const char *next = name; *next; next++)
        *end++ = *next == '\\' && next[1] ? *++next : *next;
    *end = '\0';
    return name;
}

static Token get_type_ref(QCallModule module, const uint16_t *full_name, QCallModule home, Token enclosing)
{
    if (!check_collectibility(module.module, home.module))
        return 0;
    SCOPED_ARENA(arena);
    TypeName name = identity_split_type_name(&arena, unescape(arena_from_utf16(&arena, full_name)));
    return add_type_ref(module.module->image, token_row(enclosing) ? enclosing : scope_of(module.module, home.module),
                        name);
}

static Token get_member_ref(QCallModule module, QCallModule home, Token parent, Token member)
{
    return check_collectibility(module.module, home.module)
               ? add_member_like(module.module, parent, home.module, member)
               : 0;
}

static Token get_method_ref(QCallModule module, Token parent, Method *method)
{
    return get_member_ref(module, (QCallModule){.module = method_module(method)}, parent, method->token);
}

static Token get_field_ref(QCallModule module, Token parent, QCallType owner, Token field)
{
    return get_member_ref(module, (QCallModule){.module = qcall_type(owner)->module}, parent, field);
}

static Token get_member_ref_by_signature(QCallModule module, Token parent, const uint16_t *name,
                                         const uint8_t *signature, int32_t size_bytes)
{
    Image *image = module.module->image;
    return BUILDER_INTERN(image, TABLE_MEMBER_REF, parent, emit_name(image, name),
                          emit_blob(image, signature, size_bytes));
}

static Token get_type_spec(QCallModule module, const uint8_t *signature, int32_t size_bytes)
{
    return BUILDER_INTERN(module.module->image, TABLE_TYPE_SPEC,
                          emit_blob(module.module->image, signature, size_bytes));
}

static Token get_method_spec(QCallModule module, Token method, const uint8_t *signature, int32_t size_bytes)
{
    Image *image = module.module->image;
    return BUILDER_INTERN(image, TABLE_METHOD_SPEC, method, emit_blob(image, signature, size_bytes));
}

static Token get_signature(QCallModule module, const uint8_t *signature, int32_t size_bytes)
{
    return BUILDER_INTERN(module.module->image, TABLE_STANDALONE_SIG,
                          emit_blob(module.module->image, signature, size_bytes));
}

static Token get_string(QCallModule module, const uint16_t *units, int32_t length)
{
    Token token = builder_user_string(module.module->image, (Bytes){(const uint8_t *)units, 2 * (uint32_t)length});
    return token ? token : throw_kind(ERR_BAD_IMAGE, "No logical space left to create more user strings.");
}

/* clang-format off */
ICALLS(emit_module,
    {"AppDomain_CreateDynamicAssembly", create_assembly,
     "void (ObjectHandleOnStack, NativeAssemblyNameParts*, AssemblyHashAlgorithm, AssemblyBuilderAccess, "
     "ObjectHandleOnStack)", 0},
    {"ModuleBuilder_GetArrayMethodToken", get_member_ref_by_signature,
     "int (QCallModule, int, ushort*, byte*, int)", 0},
    {"ModuleBuilder_GetMemberRef", get_member_ref, "int (QCallModule, QCallModule, int, int)", 0},
    {"ModuleBuilder_GetMemberRefFromSignature", get_member_ref_by_signature,
     "int (QCallModule, int, ushort*, byte*, int)", 0},
    {"ModuleBuilder_GetMemberRefOfFieldInfo", get_field_ref, "int (QCallModule, int, QCallTypeHandle, int)", 0},
    {"ModuleBuilder_GetMemberRefOfMethodInfo", get_method_ref,
     "int (QCallModule, int, RuntimeMethodHandleInternal)", 0},
    {"ModuleBuilder_GetStringConstant", get_string, "int (QCallModule, ushort*, int)", 0},
    {"ModuleBuilder_GetTokenFromTypeSpec", get_type_spec, "int (QCallModule, byte*, int)", 0},
    {"ModuleBuilder_GetTypeRef", get_type_ref, "int (QCallModule, ushort*, QCallModule, int)", 0},
    {"TypeBuilder_DefineMethodSpec", get_method_spec, "int (QCallModule, int, byte*, int)", 0},
    {"TypeBuilder_GetTokenFromSig", get_signature, "int (QCallModule, byte*, int)", 0});
/* clang-format on */
