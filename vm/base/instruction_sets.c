#include "vm/base/instruction_sets.h"

#include <stdlib.h>
#include <unistd.h>

enum { NOT_READ = -1, WIDE_VECTOR_BITS = 256, HEXADECIMAL = 16, DECIMAL = 10 };

enum {
    FROM_AVX2 = ISA_AVX2 | ISA_WIDE_VECTORS,
    FROM_SSE42 = ISA_SSE42 | FROM_AVX2,
    ALL_OF_ARM = ISA_ARM_CRC32 | ISA_ARM_AES | ISA_ARM_SHA1 | ISA_ARM_SHA256 | ISA_ARM_DP | ISA_ARM_RDM,
    FROM_BASE = ISA_BASE | FROM_SSE42 | ISA_AES | ALL_OF_ARM,
};

/* A switch hides its sets if it is 0, and a width if it is too small for them. The finer switches of earlier releases,
 * such as EnableSSE41 and EnableBMI2, mean nothing to .NET 10 either. */
static const struct {
    const char *name;
    uint32_t sets;
    bool is_width;
} settings[] = {
    {"EnableHWIntrinsic", FROM_BASE, false},
    {"EnableSSE42", FROM_SSE42, false},
    {"EnableAVX", FROM_AVX2, false},
    {"EnableAVX2", FROM_AVX2, false},
    {"EnableAES", ISA_AES, false},
    {"EnableArm64Crc32", ISA_ARM_CRC32, false},
    {"EnableArm64Aes", ISA_ARM_AES, false},
    {"EnableArm64Sha1", ISA_ARM_SHA1, false},
    {"EnableArm64Sha256", ISA_ARM_SHA256, false},
    {"EnableArm64Dp", ISA_ARM_DP, false},
    {"EnableArm64Rdm", ISA_ARM_RDM, false},
    {"MaxVectorTBitWidth", ISA_WIDE_VECTORS, true},
    {"PreferredVectorBitWidth", ISA_WIDE_VECTORS, true},
};

static bool hides(const char *value, bool is_width)
{
    char *end;
    unsigned long number = strtoul(value, &end, is_width ? DECIMAL : HEXADECIMAL);
    return end != value && (is_width ? number >= WIDE_VECTOR_BITS / 2 && number < WIDE_VECTOR_BITS : number == 0);
}

/* One pass over the environment finds them all, which is quicker than asking for each by both of its names. */
static uint32_t read_environment(void)
{
    const char *values[COUNT_OF(settings)] = {0};
    for (char **entry = environ; entry && *entry; entry++) {
        bool is_dotnet = **entry == 'D' && strncmp(*entry, "DOTNET_", strlen("DOTNET_")) == 0;
        if (!is_dotnet && (**entry != 'C' || strncmp(*entry, "COMPlus_", strlen("COMPlus_")) != 0))
            continue;
        const char *name = strchr(*entry, '_') + 1;
        for (size_t i = 0; i < COUNT_OF(settings); i++) {
            size_t length = strlen(settings[i].name);
            if (strncmp(name, settings[i].name, length) == 0 && name[length] == '=' && name[length + 1] &&
                (is_dotnet || !values[i]))
                values[i] = name + length + 1;
        }
    }
    uint32_t sets = 0;
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (values[i] && hides(values[i], settings[i].is_width))
            sets |= settings[i].sets;
    return sets;
}

uint32_t instruction_sets_hidden(void)
{
    static _Atomic int32_t hidden = NOT_READ;
    if (UNLIKELY(hidden == NOT_READ))
        hidden = (int32_t)read_environment();
    return (uint32_t)hidden;
}

bool instruction_sets_are_stale(void)
{
    return instruction_sets_hidden() != read_environment();
}
