/* PE headers, metadata, signatures, method bodies, resources and embedded PDBs, with no type system. */
#include "loader/image.h"
#include "loader/body.h"
#include "loader/pdb.h"
#include "loader/signature.h"
#include "loader/strip.h"
#include "test/fuzz/fuzz.h"

#define FOR_EACH_ROW(row, image, table) for (Token row = token_make(table, 1); metadata_has(image, row); row++)

static void read_signature(Bytes blob)
{
    Reader r = reader_of(blob);
    uint32_t count = signature_read_head(&r).param_count;
    for (uint32_t i = 0; i <= count; i++)
        signature_skip_type(&r);
}

static void read_method(const Image *image, const Image *pdb, Token method)
{
    MethodBody body;
    SourcePosition position;
    Error err;
    read_signature(metadata_blob(image, method, METHOD_DEF_SIGNATURE));
    if (!body_read(image, method, &body, &err))
        return;
    touch(body.il);
    for (uint32_t i = 0; i < body.clause_count; i++)
        body_clause(&body, i);
    if (pdb)
        pdb_find_position(pdb, method, body.il.size, &position);
}

static void read_relations(const Image *image, Token token)
{
    metadata_owner(image, token);
    metadata_find_attribute(image, token, "System", "ObsoleteAttribute");
    for (ListKind kind = 0; kind < LIST_KIND_COUNT; kind++) {
        TokenList list = metadata_list(image, token, kind);
        if (list.count)
            token_list_index(list, token_list_at(list, list.count - 1));
    }
}

static void read_image(const Image *image)
{
    Image *pdb = pdb_open(image, (Bytes){0});
    FOR_EACH_ROW (method, image, TABLE_METHOD_DEF)
        read_method(image, pdb, method);
    if (pdb)
        image_close(pdb);

    static const TableId owners[] = {TABLE_TYPE_DEF, TABLE_METHOD_DEF, TABLE_FIELD,         TABLE_PARAM,
                                     TABLE_PROPERTY, TABLE_EVENT,      TABLE_GENERIC_PARAM, TABLE_ASSEMBLY};
    for (size_t i = 0; i < COUNT_OF(owners); i++) {
        FOR_EACH_ROW (row, image, owners[i])
            read_relations(image, row);
    }
    static const TableId types[] = {TABLE_TYPE_DEF, TABLE_TYPE_REF, TABLE_TYPE_SPEC, TABLE_EXPORTED_TYPE};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        FOR_EACH_ROW (row, image, types[i]) {
            TypeName name = metadata_type_name(image, row);
            metadata_find_type(image, name.name_space, name.name);
            metadata_find_nested_type(image, metadata_owner(image, row), name.name_space, name.name);
        }
    }
    FOR_EACH_ROW (member, image, TABLE_MEMBER_REF)
        read_signature(metadata_blob(image, member, MEMBER_REF_SIGNATURE));
    FOR_EACH_ROW (field, image, TABLE_FIELD) {
        const uint8_t *data = image_field_data(image, field, sizeof(uint64_t));
        touch((Bytes){data, data ? sizeof(uint64_t) : 0});
    }
    FOR_EACH_ROW (resource, image, TABLE_MANIFEST_RESOURCE)
        touch(image_resource(image, resource));
    FOR_EACH_ROW (reference, image, TABLE_ASSEMBLY_REF)
        touch(image_assembly_name(image, reference).public_key);
    touch_string(image_kind(image).runtime_version);
    image_entry_point(image);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Error err;
    Image *image = image_open_bytes((Bytes){data, (uint32_t)size}, &err);
    if (!image)
        return 0;
    read_image(image);
    Text stripped = {0};
    strip_image(image, &stripped, &err);
    text_free(&stripped);
    image_close(image);
    return 0;
}
