#include "loader/pdb.h"

#include "loader/files.h"
#include "loader/internal.h"
#include "loader/signature.h"

#include <errno.h>
#include <stdlib.h>
#include <zlib.h>

enum {
    DEBUG_CODE_VIEW = 2,
    DEBUG_EMBEDDED_PDB = 17,
    CODE_VIEW_SIGNATURE = 0x53445352,
    EMBEDDED_SIGNATURE = 0x4244504D,
    MAX_DEFLATE_RATIO = 1032,
};

/* What follows the signature in the debug directory's first entry of that type and signature. */
static Bytes find_debug_data(const Image *image, uint32_t wanted_type, uint32_t signature)
{
    for (Reader r = reader_of(image_directory(image, image->debug)); reader_left(&r) > 0;) {
        read_bytes(&r, 12); /* characteristics, time stamp and version */
        uint32_t type = read_u32(&r), size = read_u32(&r);
        read_u32(&r); /* RVA */
        Bytes data = bytes_slice(image->file, read_u32(&r), size);
        Reader start = reader_of(data);
        if (type == wanted_type && read_u32(&start) == signature)
            return bytes_from(data, sizeof signature);
    }
    return (Bytes){0};
}

static Image *open_metadata(Bytes file, bool is_mapped)
{
    Image *pdb = image_new(file, is_mapped);
    Error ignored;
    if (schema_read_root(pdb, file, &ignored) && pdb->pdb_stream.size >= GUID_BYTES)
        return pdb;
    image_close(pdb);
    return NULL;
}

static Image *open_embedded(Bytes embedded)
{
    Reader r = reader_of(embedded);
    uint32_t size = read_u32(&r);
    uint8_t *inflated = size > 0 && size / MAX_DEFLATE_RATIO <= reader_left(&r) ? malloc(size) : NULL;
    z_stream stream = {
        .next_in = (Bytef *)r.next, .avail_in = (uInt)reader_left(&r), .next_out = inflated, .avail_out = size};
    bool is_whole = inflated && inflateInit2(&stream, -MAX_WBITS) == Z_OK &&
                    inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.avail_out == 0;
    inflateEnd(&stream);
    if (is_whole)
        return open_metadata((Bytes){inflated, size}, false);
    free(inflated);
    return NULL;
}

/* The CodeView entry has a GUID, an age and the path that the compiler wrote to, perhaps on Windows. */
static bool find_path_beside(Text *path, const Image *image, Bytes code_view)
{
    Bytes built = bytes_from(code_view, GUID_BYTES + sizeof(uint32_t));
    if (!image->path || !built.data || !memchr(built.data, 0, built.size))
        return false;
    const char *name = (const char *)built.data;
    for (const char *next = name; *next; next++)
        if (*next == '/' || *next == '\\')
            name = next + 1;
    const char *slash = strrchr(image->path, '/');
    text_add_bytes(path, image->path, slash ? (size_t)(slash + 1 - image->path) : 0);
    text_add(path, name);
    return true;
}

/* Sets `*fault` where there is none. */
static Image *open_beside(Text *path, const Image *image, const char **fault)
{
    Bytes file, code_view = find_debug_data(image, DEBUG_CODE_VIEW, CODE_VIEW_SIGNATURE);
    *fault = image->path ? "it was built without one" : "it was loaded from bytes, without one";
    if (!find_path_beside(path, image, code_view))
        return NULL;
    int failure = files_map(path->data, &file);
    *fault = failure == ENOENT ? " is missing" : failure ? " cannot be read" : " is damaged, or is not a portable PDB";
    Image *pdb = failure ? NULL : open_metadata(file, true);
    if (pdb && memcmp(pdb->pdb_stream.data, code_view.data, GUID_BYTES) != 0) {
        *fault = " is of another build";
        image_close(pdb);
        return NULL;
    }
    return pdb;
}

Image *pdb_open(const Image *image, Bytes supplied)
{
    if (supplied.size)
        return open_metadata(bytes_copy(supplied), false);
    Bytes embedded = find_debug_data(image, DEBUG_EMBEDDED_PDB, EMBEDDED_SIGNATURE);
    if (embedded.data)
        return open_embedded(embedded);
    Text path = {0};
    const char *fault;
    Image *pdb = open_beside(&path, image, &fault);
    text_free(&path);
    return pdb;
}

void pdb_explain_absence(Text *text, const Image *image)
{
    Text path = {0};
    const char *fault = "the one that is embedded in it is damaged";
    bool is_embedded = find_debug_data(image, DEBUG_EMBEDDED_PDB, EMBEDDED_SIGNATURE).data;
    Image *pdb = is_embedded ? NULL : open_beside(&path, image, &fault);
    text_format(text, "%s%s", text_string(&path), pdb ? " was not there when the assembly was loaded" : fault);
    text_free(&path);
    if (pdb)
        image_close(pdb);
}

PointReader pdb_points(const Image *pdb, Token method)
{
    Token row = token_make(TABLE_METHOD_DEBUG, token_row(method));
    PointReader points = {.blob = reader_of(metadata_blob(pdb, row, METHOD_DEBUG_SEQUENCE_POINTS)),
                          .document = metadata_token(pdb, row, METHOD_DEBUG_DOCUMENT)};
    read_compressed(&points.blob); /* the signature of the locals */
    if (!points.document)
        points.document = token_make(TABLE_DOCUMENT, token_row(read_compressed(&points.blob)));
    return points;
}

bool pdb_next_point(PointReader *points)
{
    Reader *r = &points->blob;
    SequencePoint *point = &points->point;
    uint32_t step = read_compressed(r);
    while (step == 0 && points->has_begun && !r->overrun) {
        points->document = token_make(TABLE_DOCUMENT, token_row(read_compressed(r)));
        step = read_compressed(r);
    }
    points->has_begun = true;
    point->il_offset += step;
    uint32_t line_count = read_compressed(r);
    uint32_t column_count = line_count ? (uint32_t)signature_read_signed(r) : read_compressed(r);
    point->is_hidden = line_count == 0 && column_count == 0;
    if (point->is_hidden)
        return !r->overrun;
    /* The first visible point is absolute, and each later one is relative to the one before. */
    SourcePosition *start = &point->start;
    start->line += points->has_visible ? (uint32_t)signature_read_signed(r) : read_compressed(r);
    start->column += points->has_visible ? (uint32_t)signature_read_signed(r) : read_compressed(r);
    start->document = points->document;
    point->end_line = start->line + line_count;
    point->end_column = start->column + column_count;
    points->has_visible = true;
    return !r->overrun;
}

bool pdb_find_position(const Image *pdb, Token method, uint32_t il_offset, SourcePosition *position)
{
    bool found = false;
    for (PointReader points = pdb_points(pdb, method);
         pdb_next_point(&points) && points.point.il_offset <= il_offset;) {
        found = points.has_visible;
        *position = found ? points.point.start : *position;
    }
    return found;
}

Bytes pdb_note(const Image *pdb, Token owner, PdbNote kind)
{
    /* 54FD2AC5-E925-401A-9C2A-F94F171072F8, 6DA9A61E-F8C7-4874-BE62-68BC5630DF71 and
     * ED9FDF71-8879-4747-8ED3-FE5EDE3CE710 */
    static const uint8_t guids[][GUID_BYTES] = {
        [PDB_AWAITS] = {0xC5, 0x2A, 0xFD, 0x54, 0x25, 0xE9, 0x1A, 0x40, 0x9C, 0x2A, 0xF9, 0x4F, 0x17, 0x10, 0x72, 0xF8},
        [PDB_HOISTED_SCOPES] = {0x1E, 0xA6, 0xA9, 0x6D, 0xC7, 0xF8, 0x74, 0x48, 0xBE, 0x62, 0x68, 0xBC, 0x56, 0x30,
                                0xDF, 0x71},
        [PDB_TUPLE_NAMES] = {0x71, 0xDF, 0x9F, 0xED, 0x79, 0x88, 0x47, 0x47, 0x8E, 0xD3, 0xFE, 0x5E, 0xDE, 0x3C, 0xE7,
                             0x10},
    };
    TokenList notes = metadata_list(pdb, owner, LIST_CUSTOM_DEBUG);
    for (uint32_t i = 0; i < notes.count; i++)
        if (memcmp(metadata_guid(pdb, token_list_at(notes, i), CUSTOM_DEBUG_KIND), guids[kind], GUID_BYTES) == 0)
            return metadata_blob(pdb, token_list_at(notes, i), CUSTOM_DEBUG_VALUE);
    return (Bytes){0};
}

Token pdb_kickoff_method(const Image *pdb, Token move_next)
{
    return metadata_token(pdb, metadata_find(pdb, move_next, LIST_STATE_MACHINE), STATE_MACHINE_KICKOFF);
}

Token pdb_move_next_method(const Image *pdb, Token kickoff)
{
    for (Token row = token_make(TABLE_STATE_MACHINE, 1); metadata_has(pdb, row); row++)
        if (metadata_token(pdb, row, STATE_MACHINE_KICKOFF) == kickoff)
            return metadata_token(pdb, row, STATE_MACHINE_MOVE_NEXT);
    return 0;
}

void pdb_format_document(Text *text, const Image *pdb, Token document)
{
    Reader r = reader_of(metadata_blob(pdb, document, DOCUMENT_NAME));
    char separator = (char)read_u8(&r);
    size_t end = text->length + PDB_MAX_DOCUMENT_BYTES;
    for (bool is_first = true; reader_left(&r) > 0 && text->length < end; is_first = false) {
        if (!is_first && separator)
            text_add_bytes(text, &separator, 1);
        Bytes part = metadata_blob_at(pdb, read_compressed(&r));
        text_add_bytes(text, (const char *)part.data, MIN(part.size, end - text->length));
    }
}
