#include <stdint.h>

#define PACKED __attribute__((packed))

typedef struct PACKED { uint8_t kind; int32_t flag; } Five;
typedef struct PACKED { uint8_t kind; int32_t flag; double weight; } Thirteen;
typedef struct PACKED { double weight; int32_t flag; } AlignedAnyway;
typedef struct PACKED { float items[3]; } Floats;
typedef struct { int64_t price; } Price;

#define STEP(Type, name, change)                                \
    Type step_##name(int before, Type value, double after)      \
    {                                                           \
        change;                                                 \
        return value;                                           \
    }                                                           \
    Type relay_##name(Type (*f)(int, Type, double), Type value) \
    {                                                           \
        return f(1, value, 2);                                  \
    }

STEP(Five, five, (value.kind += before + after, value.flag = !value.flag))
STEP(Thirteen, thirteen, (value.kind += before, value.flag = !value.flag, value.weight += after))
STEP(AlignedAnyway, aligned, (value.flag = !value.flag, value.weight += before + after))
STEP(Floats, floats, (value.items[0] += before, value.items[2] += after))
STEP(Price, price, value.price += 10000 * before + after)
