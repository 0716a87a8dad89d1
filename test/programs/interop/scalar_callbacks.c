/* Calls back with every bit of each argument's register set on purpose, as C may leave those above a narrow value. */
#include <stdint.h>

#define DIRTY(value, bits) ((intptr_t)(~(uint64_t)0 << (bits) ^ (uint64_t)0x5A5A5A5A << (bits) | (value)))

int32_t call_narrow(int32_t (*callback)(intptr_t, intptr_t, intptr_t, intptr_t))
{
    return callback(DIRTY(0x85, 8), DIRTY(0x86, 8), DIRTY(0x8007, 16), DIRTY(0x8008, 16));
}

int32_t call_index(int8_t (*callback)(intptr_t))
{
    return callback(DIRTY(2, 32));
}

double call_mixed(double (*callback)(double, int32_t, double, void *))
{
    return callback(1.5, -2, 0.25, (void *)7);
}

float call_six(float (*callback)(float, int64_t, float, int32_t, double, int32_t))
{
    return callback(0.5F, (int64_t)1 << 40, 0.125F, 3, 4, 5);
}

int64_t call_seven(int64_t (*callback)(int32_t, int32_t, int32_t, int32_t, int32_t, int32_t, int32_t))
{
    return callback(1, 2, 3, 4, 5, 6, 7);
}
