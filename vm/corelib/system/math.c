/* vm/corelib/system/math.c - System.Math and MathF, which are the C library's functions. */
#include <math.h>

#include "vm/corelib/qcall.h"

/* clang-format off */
#define BOTH(name, function, param_count) \
    {"Math::" #name, function, param_count, ICALL_LEAF}, {"MathF::" #name, function##f, param_count, ICALL_LEAF}

ICALLS(math,
    BOTH(Acos, acos, 1),   BOTH(Acosh, acosh, 1), BOTH(Asin, asin, 1),   BOTH(Asinh, asinh, 1),
    BOTH(Atan, atan, 1),   BOTH(Atan2, atan2, 2), BOTH(Atanh, atanh, 1), BOTH(Cbrt, cbrt, 1),
    BOTH(Ceiling, ceil, 1), BOTH(Cos, cos, 1),    BOTH(Cosh, cosh, 1),   BOTH(Exp, exp, 1),
    BOTH(Floor, floor, 1), BOTH(Log, log, 1),     BOTH(Log10, log10, 1), BOTH(Log2, log2, 1),
    BOTH(ModF, modf, 2),   BOTH(Pow, pow, 2),     BOTH(Sin, sin, 1),     BOTH(SinCos, sincos, 3),
    BOTH(Sinh, sinh, 1),   BOTH(Sqrt, sqrt, 1),   BOTH(Tan, tan, 1),     BOTH(Tanh, tanh, 1),
    BOTH(FusedMultiplyAdd, fma, 3));
/* clang-format on */
