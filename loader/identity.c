#include "loader/identity.h"

#include "loader/ecma.h"
#include "vm/base/path.h"
#include "vm/base/reader.h"

enum { SHA1_WORDS = 5, SHA1_BLOCK_BYTES = 64 };

static uint32_t rotate_left(uint32_t value, uint32_t bits)
{
    return value << bits | value >> (32 - bits);
}

/* FIPS 180-4, 6.1.2. It only abbreviates public keys, and protects nothing. */
static void sha1_block(uint32_t state[SHA1_WORDS], const uint8_t block[SHA1_BLOCK_BYTES])
{
    static const uint32_t constants[] = {0x5A827999, 0x6ED9EBA1, 0x8F1BBCDC, 0xCA62C1D6};
    uint32_t schedule[80], work[SHA1_WORDS];
    memcpy(schedule, block, SHA1_BLOCK_BYTES);
    memcpy(work, state, sizeof work);
    for (uint32_t t = 0; t < COUNT_OF(schedule); t++) {
        schedule[t] = t < 16 ? __builtin_bswap32(schedule[t])
                             : rotate_left(schedule[t - 3] ^ schedule[t - 8] ^ schedule[t - 14] ^ schedule[t - 16], 1);
        uint32_t b = work[1], c = work[2], d = work[3], round = t / 20;
        uint32_t mixed = round == 0 ? (b & c) | (~b & d) : round == 2 ? (b & c) | (b & d) | (c & d) : b ^ c ^ d;
        uint32_t next = rotate_left(work[0], 5) + mixed + work[4] + constants[round] + schedule[t];
        memcpy(work, (uint32_t[]){next, work[0], rotate_left(b, 30), c, d}, sizeof work);
    }
    for (uint32_t i = 0; i < SHA1_WORDS; i++)
        state[i] += work[i];
}

static void sha1(Bytes message, uint32_t state[SHA1_WORDS])
{
    static const uint32_t initial[SHA1_WORDS] = {0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0};
    memcpy(state, initial, sizeof initial);
    uint64_t bit_count = __builtin_bswap64((uint64_t)message.size * 8);
    size_t padded_bytes = align_up(message.size + 1 + sizeof bit_count, SHA1_BLOCK_BYTES);
    for (size_t start = 0; start < padded_bytes; start += SHA1_BLOCK_BYTES) {
        uint8_t block[SHA1_BLOCK_BYTES];
        for (size_t i = 0, at = start; i < sizeof block; i++, at++)
            block[i] = at < message.size ? message.data[at] : at == message.size ? 0x80 : 0;
        if (start + sizeof block == padded_bytes)
            memcpy(block + sizeof block - sizeof bit_count, &bit_count, sizeof bit_count);
        sha1_block(state, block);
    }
}

bool identity_key_token(const AssemblyName *name, uint8_t token[KEY_TOKEN_BYTES])
{
    if (name->public_key.size == 0)
        return false;
    if (!(name->flags & ASSEMBLY_ATTR_PUBLIC_KEY)) {
        memset(token, 0, KEY_TOKEN_BYTES);
        memcpy(token, name->public_key.data, MIN(name->public_key.size, KEY_TOKEN_BYTES));
        return true;
    }
    /* The last eight bytes of the digest, reversed. */
    uint32_t digest[SHA1_WORDS];
    sha1(name->public_key, digest);
    memcpy(token, (uint32_t[]){digest[4], digest[3]}, KEY_TOKEN_BYTES);
    return true;
}

static void add_escaped(Text *text, const char *value)
{
    static const char special[] = "\t\n\r\\,=\"'", escaped[] = "tnr\\,=\"'";
    size_t length = strlen(value);
    bool has_blank_end = length > 0 && (strchr(" \t\n\r", value[0]) || strchr(" \t\n\r", value[length - 1]));
    /* One kind of quote inside the other needs no escape. */
    const char *first_quote = strpbrk(value, "\"'");
    const char *quote = first_quote ? (*first_quote == '"' ? "'" : "\"") : has_blank_end ? "\"" : "";
    text_add(text, quote);
    for (const char *next = value; *next; next++) {
        const char *found = first_quote && *next == *first_quote ? NULL : strchr(special, *next);
        if (found)
            text_add(text, "\\");
        text_add_bytes(text, found ? &escaped[found - special] : next, 1);
    }
    text_add(text, quote);
}

void identity_format(Text *text, const AssemblyName *name)
{
    enum { WINDOWS_RUNTIME = 0x200 };
    const uint16_t *version = name->version;
    add_escaped(text, name->name);
    if (version[0] != VERSION_ANY)
        text_format(text, ", Version=%u.%u.%u.%u", version[0], version[1], version[2], version[3]);
    text_add(text, ", Culture=");
    add_escaped(text, name->culture && *name->culture ? name->culture : "neutral");
    text_add(text, ", PublicKeyToken=");
    uint8_t token[KEY_TOKEN_BYTES];
    if (identity_key_token(name, token))
        for (size_t i = 0; i < sizeof token; i++)
            text_format(text, "%02x", token[i]);
    else
        text_add(text, "null");
    if (name->flags & ASSEMBLY_ATTR_RETARGETABLE)
        text_add(text, ", Retargetable=Yes");
    if ((name->flags & ASSEMBLY_ATTR_CONTENT_TYPE_MASK) == WINDOWS_RUNTIME)
        text_add(text, ", ContentType=WindowsRuntime");
}

bool identity_version_fits(const AssemblyName *wanted, const AssemblyName *offered)
{
    for (size_t i = 0; i < COUNT_OF(wanted->version) && wanted->version[i] != VERSION_ANY; i++)
        if (offered->version[i] != wanted->version[i])
            return offered->version[i] > wanted->version[i];
    return true;
}

static uint64_t assembly_version(const Image *image)
{
    AssemblyName name = image_assembly_name(image, ASSEMBLY_TOKEN);
    uint64_t packed = 0;
    for (size_t i = 0; i < COUNT_OF(name.version); i++)
        packed = packed << 16 | name.version[i];
    return packed;
}

static uint64_t file_version(const Image *image)
{
    Token attribute =
        metadata_find_attribute(image, ASSEMBLY_TOKEN, "System.Reflection", "AssemblyFileVersionAttribute");
    Reader r = reader_of(metadata_blob(image, attribute, CUSTOM_ATTRIBUTE_VALUE));
    read_u16(&r); /* the prolog */
    uint64_t packed = 0;
    uint32_t left = read_compressed(&r);
    for (uint32_t part = 0; part < 4; part++) {
        uint16_t number = 0;
        for (uint8_t digit; left > 0 && (left--, digit = read_u8(&r) - '0') <= 9;)
            number = (uint16_t)(number * 10 + digit);
        packed = packed << 16 | number;
    }
    return packed;
}

int32_t identity_compare_builds(const Image *a, const Image *b)
{
    uint64_t a_version = assembly_version(a), b_version = assembly_version(b);
    if (a_version == b_version) {
        a_version = file_version(a);
        b_version = file_version(b);
    }
    return (a_version > b_version) - (a_version < b_version);
}

TypeName identity_split_type_name(Arena *arena, const char *full_name)
{
    const char *dot = strrchr(full_name, '.');
    if (dot && dot > full_name && dot[-1] == '.')
        dot--;
    if (!dot || dot == full_name)
        return (TypeName){"", full_name};
    return (TypeName){arena_substring(arena, full_name, (size_t)(dot - full_name)), dot + 1};
}
