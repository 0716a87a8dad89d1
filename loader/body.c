#include "loader/body.h"

#include "loader/internal.h"

static Clause read_clause(Reader *r, bool is_fat)
{
    size_t offset_bytes = is_fat ? 4 : 2, length_bytes = is_fat ? 4 : 1;
    Clause clause;
    clause.kind = (ClauseKind)read_unsigned(r, offset_bytes);
    clause.try_offset = (uint32_t)read_unsigned(r, offset_bytes);
    clause.try_length = (uint32_t)read_unsigned(r, length_bytes);
    clause.handler_offset = (uint32_t)read_unsigned(r, offset_bytes);
    clause.handler_length = (uint32_t)read_unsigned(r, length_bytes);
    clause.class_token = read_u32(r);
    return clause;
}

Clause body_clause(const MethodBody *body, uint32_t index)
{
    ASSERT(index < body->clause_count);
    uint32_t size = body->fat_clauses ? FAT_CLAUSE_BYTES : SMALL_CLAUSE_BYTES;
    Reader r = reader_of((Bytes){body->clauses + (size_t)index * size, size});
    return read_clause(&r, body->fat_clauses);
}

bool body_read_sections(Bytes sections, MethodBody *body, Error *err)
{
    body->clause_count = 0;
    for (;;) {
        Reader r = reader_of(sections);
        uint32_t header = read_u32(&r);
        bool is_fat = header & SECTION_FAT;
        uint32_t size = is_fat ? header >> 8 : header >> 8 & 0xFF;
        if (header & SECTION_CLAUSES) {
            /* Some compilers leave the header out of the size; rounding down suits both. */
            uint32_t clause_bytes = is_fat ? FAT_CLAUSE_BYTES : SMALL_CLAUSE_BYTES, count = size / clause_bytes;
            body->clauses = read_bytes(&r, (size_t)count * clause_bytes);
            if (r.overrun)
                break;
            body->fat_clauses = is_fat;
            body->clause_count = count;
            return true;
        }
        if (r.overrun || size < sizeof header)
            break;
        if (!(header & SECTION_MORE))
            return true;
        sections = bytes_from(sections, (uint32_t)align_up(size, 4));
    }
    return error_set(err, ERR_BAD_IMAGE, "A method's exception clauses are cut short.");
}

bool body_read(const Image *image, Token method, MethodBody *body, Error *err)
{
    enum { TINY_MAX_STACK = 8 };
    uint32_t rva = metadata_value(image, method, METHOD_DEF_RVA);
    Bytes bytes = image_at_rva(image, rva);
    Reader r = reader_of(bytes);
    uint32_t flags = peek_u8(&r), header_bytes = 1;
    *body = (MethodBody){0};
    if ((flags & HEADER_FORMAT_MASK) == HEADER_TINY) {
        body->max_stack = TINY_MAX_STACK;
        body->il = bytes_slice(bytes, header_bytes, flags >> 2);
        flags = 0;
    } else if ((flags & HEADER_FORMAT_MASK) == HEADER_FAT) {
        header_bytes = (read_u16(&r) >> HEADER_WORDS_SHIFT) * 4;
        body->max_stack = read_u16(&r);
        uint32_t il_bytes = read_u32(&r);
        Token locals = read_u32(&r);
        body->locals_token = token_row(locals) ? locals : 0;
        body->init_locals = flags & HEADER_INIT_LOCALS;
        if (header_bytes >= FAT_HEADER_BYTES)
            body->il = bytes_slice(bytes, header_bytes, il_bytes);
    }
    if (!body->il.data)
        return error_set(err, ERR_BAD_IMAGE, "Bad IL range.");
    if (!(flags & HEADER_HAS_SECTIONS))
        return true;
    uint32_t misalignment = image->growth ? 0 : rva % 4;
    uint32_t sections_offset = (uint32_t)align_up(misalignment + header_bytes + body->il.size, 4) - misalignment;
    return body_read_sections(bytes_from(bytes, sections_offset), body, err);
}
