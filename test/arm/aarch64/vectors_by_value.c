#include <arm_neon.h>

typedef struct {
    float32x4_t a;
} One;

typedef struct {
    int32x4_t v[4];
} Four;

typedef struct {
    int32x4_t v[5];
} Five;

typedef struct {
    int32x2_t a;
    int16x4_t b;
    float32x2_t c;
} Halves;

typedef struct {
    int32x2_t a;
    double b;
} WithDouble;

typedef struct {
    int32x2_t a;
    int32x4_t b;
} Unequal;

One scale(double by, One one)
{
    return (One){one.a * (float)by};
}

/* The second struct finds too few registers, which leaves none for the rest either. */
Four combine(float first, Four a, int64_t n, Four b, One c, double last)
{
    for (int i = 0; i < 4; i++)
        a.v[i] = a.v[i] * (int32_t)first + b.v[3 - i] * (int32_t)n + vcvtq_s32_f32(c.a) * (int32_t)last;
    return a;
}

Five reverse(Five five)
{
    return (Five){{five.v[4], five.v[3], five.v[2], five.v[1], five.v[0]}};
}

Halves twice(Halves h)
{
    return (Halves){h.a + h.a, h.b + h.b, h.c + h.c};
}

WithDouble with_double(WithDouble w, Unequal u)
{
    return (WithDouble){w.a + u.a + vget_high_s32(u.b), w.b + u.b[0]};
}

Four call_back(Four (*function)(Four, Halves, One, Four, double), Four a, Halves h)
{
    Four result = function(a, h, (One){{1, 2, 3, 4}}, (Four){{a.v[3], a.v[2], a.v[1], a.v[0]}}, 2.5);
    result.v[3] += 1000;
    return result;
}
