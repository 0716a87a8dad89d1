/* vm/corelib/system/math.c - System.Math and MathF, which are the C library's functions. */
#include <math.h>

#include "vm/corelib/qcall.h"

/* clang-format off */
#define BOTH(name, function, SIGNATURE) \
    {"Math::" #name, function, SIGNATURE("double"), SIGNATURE##_FLAGS}, \
    {"MathF::" #name, function##f, SIGNATURE("float"), SIGNATURE##_FLAGS}
#define ONE(t) t " (" t ")"
#define TWO(t) t " (" t ", " t ")"
#define THREE(t) t " (" t ", " t ", " t ")"
#define ONE_OUT(t) t " (" t ", " t "*)"
#define TWO_OUT(t) "void (" t ", " t "*, " t "*)"
enum {
    ONE_FLAGS = ICALL_LEAF | ICALL_PURE, TWO_FLAGS = ONE_FLAGS, THREE_FLAGS = ONE_FLAGS,
    ONE_OUT_FLAGS = ICALL_LEAF, TWO_OUT_FLAGS = ICALL_LEAF,
};

ICALLS(math,
    BOTH(Acos, acos, ONE),     BOTH(Acosh, acosh, ONE), BOTH(Asin, asin, ONE),   BOTH(Asinh, asinh, ONE),
    BOTH(Atan, atan, ONE),     BOTH(Atan2, atan2, TWO), BOTH(Atanh, atanh, ONE), BOTH(Cbrt, cbrt, ONE),
    BOTH(Ceiling, ceil, ONE),  BOTH(Cos, cos, ONE),     BOTH(Cosh, cosh, ONE),   BOTH(Exp, exp, ONE),
    BOTH(Floor, floor, ONE),   BOTH(Log, log, ONE),     BOTH(Log10, log10, ONE), BOTH(Log2, log2, ONE),
    BOTH(ModF, modf, ONE_OUT), BOTH(Pow, pow, TWO),     BOTH(Sin, sin, ONE),     BOTH(SinCos, sincos, TWO_OUT),
    BOTH(Sinh, sinh, ONE),     BOTH(Sqrt, sqrt, ONE),   BOTH(Tan, tan, ONE),     BOTH(Tanh, tanh, ONE),
    BOTH(FusedMultiplyAdd, fma, THREE));
/* clang-format on */
