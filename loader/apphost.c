/* The SDK makes an apphost by overwriting two variables in a copy of one executable. Nothing points to them, so they
 * are found by searching its writable segments:
 *
 *   - the offset of the bundle's manifest, or 0, which a fixed signature follows;
 *   - the assembly's path, padded with zeros to PATH_ROOM_BYTES.
 *
 * The manifest is a header and then an entry for each file, with strings as .NET's BinaryWriter writes them. */
#include "loader/apphost.h"

#include "vm/base/path.h"
#include "vm/base/reader.h"

#include <elf.h>
#include <stddef.h>

enum { PATH_ROOM_BYTES = 1024 };

/* Versions of the manifest: .NET Core 3 wrote 1, .NET 5 wrote 2, and later releases write 6. */
enum { VERSION_WITH_FLAGS = 2, VERSION_WITH_COMPRESSION = 6, LATEST_VERSION = 6 };
enum { FLAG_EXTRACT_ALL = 1 };
enum { KIND_CONTENT, KIND_ASSEMBLY, KIND_NATIVE, KIND_DEPS, KIND_RUNTIME_CONFIG, KIND_SYMBOLS, KIND_COUNT };

static const uint8_t signature[] = {0x8B, 0x12, 0x02, 0xB9, 0x6A, 0x61, 0x20, 0x38, 0x72, 0x7B, 0x93,
                                    0x02, 0x14, 0xD7, 0xA0, 0x32, 0x13, 0xF5, 0xB9, 0xE6, 0xEF, 0xAE,
                                    0x33, 0x18, 0xEE, 0x3B, 0x2D, 0xCE, 0x24, 0xB3, 0x6A, 0xAE};

/* No data unless the whole range lies within the file. */
static Bytes range_of(Bytes file, uint64_t offset, uint64_t size_bytes)
{
    bool fits = offset <= file.size && size_bytes <= file.size - offset;
    return fits ? (Bytes){file.data + offset, (uint32_t)size_bytes} : (Bytes){0};
}

static bool damaged(Error *err, const char *how)
{
    return error_set(err, ERR_BAD_IMAGE, "is damaged: %s; copy or publish it again", how);
}

/* ---- The executable ---- */

bool apphost_is_elf(Bytes file)
{
    return file.size > EI_CLASS && memcmp(file.data, ELFMAG, SELFMAG) == 0;
}

/* 0 if it lies outside the file. */
static uint64_t read_field(Bytes file, uint64_t offset, size_t size_bytes)
{
    Reader r = reader_of(range_of(file, offset, size_bytes));
    return read_unsigned(&r, size_bytes);
}

#define FIELD_OF(file, base, type, field) read_field(file, (base) + offsetof(type, field), sizeof((type){0}).field)
#define ELF_FIELD(file, base, record, field)                                           \
    ((file).data[EI_CLASS] == ELFCLASS64 ? FIELD_OF(file, base, Elf64_##record, field) \
                                         : FIELD_OF(file, base, Elf32_##record, field))

static bool is_zero(const uint8_t *next, const uint8_t *end)
{
    while (next < end && !*next)
        next++;
    return next == end;
}

/* The path begins after a zero or, if the linker has put the two variables side by side, after the signature. */
static const char *find_program(Bytes segment, const uint8_t *signature_end)
{
    static const char suffix[] = ".dll";
    const uint8_t *end = segment.data + segment.size;
    for (const uint8_t *at = segment.data; (at = memmem(at, (size_t)(end - at), suffix, sizeof suffix)); at++) {
        const uint8_t *start = at, *padding = at + sizeof suffix;
        while (start > segment.data && start != signature_end && start[-1])
            start--;
        if (end - start > PATH_ROOM_BYTES && padding - start <= PATH_ROOM_BYTES + 1 &&
            is_zero(padding, start + PATH_ROOM_BYTES + 1))
            return (const char *)start;
    }
    return NULL;
}

static bool read_variables(Bytes file, const char **program, uint64_t *manifest_offset, Error *err)
{
    uint64_t header = ELF_FIELD(file, 0, Ehdr, e_phoff);
    for (uint64_t left = ELF_FIELD(file, 0, Ehdr, e_phnum); left > 0;
         left--, header += ELF_FIELD(file, 0, Ehdr, e_phentsize)) {
        if (header >= file.size)
            return damaged(err, "it is cut short");
        if (ELF_FIELD(file, header, Phdr, p_type) != PT_LOAD || !(ELF_FIELD(file, header, Phdr, p_flags) & PF_W))
            continue;
        Bytes segment =
            range_of(file, ELF_FIELD(file, header, Phdr, p_offset), ELF_FIELD(file, header, Phdr, p_filesz));
        if (!segment.data)
            return damaged(err, "it is cut short");
        const uint8_t *found = memmem(segment.data, segment.size, signature, sizeof signature);
        if (!found)
            continue;
        *manifest_offset = read_field(file, (uint64_t)(found - file.data) - sizeof(uint64_t), sizeof(uint64_t));
        *program = find_program(segment, found + sizeof signature);
        return *program || error_set(err, ERR_BAD_IMAGE, "an apphost that names no assembly; build the program again");
    }
    return error_set(err, ERR_BAD_IMAGE,
                     "a native program, not a .NET apphost; run it directly, or name the .dll that it was built from");
}

/* ---- The manifest ---- */

/* Its length has seven bits to a byte, and no path needs more than two. A string that holds a zero is given as "". */
static const char *read_string(Arena *arena, Reader *r)
{
    uint32_t length = read_u8(r);
    if (length & 0x80)
        length = (length & 0x7F) | (uint32_t)read_u8(r) << 7;
    const char *text = (const char *)read_bytes(r, length);
    return text && !memchr(text, 0, length) ? arena_substring(arena, text, length) : "";
}

/* Whether a file that is extracted under this name stays within its folder. */
static bool is_inner_path(const char *name)
{
    for (size_t length;; name += length + 1) {
        length = strcspn(name, "/");
        if (length == 0 || (length == 2 && name[0] == '.' && name[1] == '.'))
            return false;
        if (!name[length])
            return true;
    }
}

static bool read_entry(Arena *arena, Reader *r, Bytes file, uint32_t version, Apphost *apphost, Error *err)
{
    uint64_t offset = read_u64(r), size_bytes = read_u64(r);
    uint64_t deflated_bytes = version >= VERSION_WITH_COMPRESSION ? read_u64(r) : 0;
    uint8_t kind = read_u8(r);
    BundledFile entry = {.name = read_string(arena, r),
                         .size_bytes = (uint32_t)size_bytes,
                         .contents = range_of(file, offset, deflated_bytes ? deflated_bytes : size_bytes),
                         .is_deflated = deflated_bytes != 0};
    if (r->overrun)
        return damaged(err, "its list of files is cut short");
    if (!is_inner_path(entry.name) || kind >= KIND_COUNT)
        return damaged(err, "one of its files has an invalid name or kind");
    if (!entry.contents.data || size_bytes > UINT32_MAX)
        return damaged(err, "one of its files lies beyond its end");
    bool is_extracted = apphost->extracts_all || kind == KIND_NATIVE || kind == KIND_CONTENT;
    BundledFiles *list = is_extracted ? &apphost->extracted : &apphost->mapped;
    VECTOR_PUSH(arena, *list, entry);
    return true;
}

static bool read_manifest(Arena *arena, Bytes file, uint64_t offset, Apphost *apphost, Error *err)
{
    Reader r = reader_of(range_of(file, offset, file.size - offset));
    uint32_t version = read_u32(&r);
    read_u32(&r); /* the minor version */
    uint32_t count = read_u32(&r);
    apphost->bundle_id = read_string(arena, &r);
    apphost->extracts_all = true;
    if (version >= VERSION_WITH_FLAGS) {
        read_bytes(&r, 4 * sizeof(uint64_t)); /* where the two JSON files are, which their entries repeat */
        apphost->extracts_all = read_u64(&r) & FLAG_EXTRACT_ALL;
    }
    if (r.overrun)
        return damaged(err, "it is cut short");
    if (version == 0 || version > LATEST_VERSION)
        return error_set(err, ERR_BAD_IMAGE, "its bundle has the unknown version %u; publish it with the .NET 10 SDK",
                         version);
    if (count == 0 || !is_inner_path(apphost->bundle_id) || strchr(apphost->bundle_id, '/'))
        return damaged(err, "its list of files has an invalid header");
    for (uint32_t i = 0; i < count; i++)
        if (!read_entry(arena, &r, file, version, apphost, err))
            return false;
    return true;
}

bool apphost_read(Arena *arena, Bytes file, Apphost *apphost, Error *err)
{
    *apphost = (Apphost){0};
    uint64_t manifest_offset = 0;
    if (!apphost_is_elf(file))
        return error_set(err, ERR_BAD_IMAGE, "not an executable; name the program's apphost or its .dll");
    return read_variables(file, &apphost->program, &manifest_offset, err) &&
           (!manifest_offset || read_manifest(arena, file, manifest_offset, apphost, err));
}
