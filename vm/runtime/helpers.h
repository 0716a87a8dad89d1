/* vm/runtime/helpers.h - the C functions that compiled code calls. It finds them in its thread, by number.
 *
 * A LEAF helper is a plain C call: it neither collects, blocks nor throws. A RUNTIME helper is called through a
 * transition, in managed mode: it may do all three, and throws by leaving an exception pending. The references and
 * byrefs that it is given are not roots. */
#pragma once

#include "vm/types/method.h"

/* clang-format off */
/*    name                function                     kind */
#define HELPERS(X) \
    X(POLL,               helper_poll,                 RUNTIME) \
    X(RESOLVE_CELL,       runtime_hook_resolve_cell,   RUNTIME) \
    X(INITIALIZE_TYPE,    helper_initialize_type,      RUNTIME) \
    X(METHOD_IS_HOT,      runtime_hook_method_is_hot,  RUNTIME) \
    X(LOOP_IS_HOT,        runtime_hook_loop_is_hot,    RUNTIME) \
    X(DEOPTIMIZE,         runtime_hook_deoptimize,     RUNTIME) \
    X(NEW_OBJECT,         helper_new_object,           RUNTIME) \
    X(NEW_VECTOR,         helper_new_vector,           RUNTIME) \
    X(NEW_ARRAY,          helper_new_array,            RUNTIME) \
    X(IS_INSTANCE,        helper_is_instance,          RUNTIME) \
    X(CAST,               helper_cast,                 RUNTIME) \
    X(CHECK_ELEMENT,      helper_check_element,        RUNTIME) \
    X(UNBOX,              helper_unbox,                RUNTIME) \
    X(BOX_NULLABLE,       helper_box_nullable,         RUNTIME) \
    X(UNBOX_NULLABLE,     helper_unbox_nullable,       RUNTIME) \
    X(THREAD_STATICS,     helper_thread_statics,       RUNTIME) \
    X(VIRTUAL_FUNCTION,   helper_virtual_function,     RUNTIME) \
    X(INIT_DELEGATE,      runtime_hook_init_delegate,  RUNTIME) \
    X(THROW,              helper_throw,                RUNTIME) \
    X(RETHROW,            helper_rethrow,              RUNTIME) \
    X(RESUME_UNWIND,      helper_resume_unwind,        RUNTIME) \
    X(THROW_KIND,         helper_throw_kind,           RUNTIME) \
    X(THROW_ERROR,        helper_throw_error,          RUNTIME) \
    X(MOVE_MANY_BYTES,    helper_move_many_bytes,      RUNTIME) \
    X(FILL_MANY_BYTES,    helper_fill_many_bytes,      RUNTIME) \
    X(THROW_MISSING,      runtime_hook_throw_missing,  RUNTIME) \
    X(CACHED_CAST,        type_cached_cast,            LEAF) \
    X(COUNT_CLASS,        profile_count_class,         LEAF) \
    X(COUNT_METHOD,       profile_count_method,        LEAF) \
    X(MOVE_REFERENCES,    gc_move_references,          LEAF) \
    X(CLEAR_REFERENCES,   helper_clear_references,     LEAF) \
    X(MOVE_BYTES,         helper_move_bytes,           LEAF) \
    X(FILL_BYTES,         memset,                      LEAF) \
    X(REMAINDER_F64,      fmod,                        LEAF) \
    X(F64_TO_U64,         helper_f64_to_u64,           LEAF) \
    X(U64_TO_F64,         helper_u64_to_f64,           LEAF) \
    X(U64_TO_F32,         helper_u64_to_f32,           LEAF) \
    X(DIVIDE_I32,         helper_divide_i32,           LEAF) \
    X(DIVIDE_U32,         helper_divide_u32,           LEAF) \
    X(REMAINDER_I32,      helper_remainder_i32,        LEAF) \
    X(REMAINDER_U32,      helper_remainder_u32,        LEAF) \
    X(DIVIDE_I64,         helper_divide_i64,           LEAF) \
    X(DIVIDE_U64,         helper_divide_u64,           LEAF) \
    X(REMAINDER_I64,      helper_remainder_i64,        LEAF) \
    X(REMAINDER_U64,      helper_remainder_u64,        LEAF) \
    X(HIGH_PRODUCT_I64,   helper_high_product_i64,     LEAF) \
    X(HIGH_PRODUCT_U64,   helper_high_product_u64,     LEAF) \
    X(I64_TO_F64,         helper_i64_to_f64,           LEAF) \
    X(I64_TO_F32,         helper_i64_to_f32,           LEAF) \
    X(F64_TO_I64,         helper_f64_to_i64,           LEAF) \
    X(LOAD_64,            helper_load_64,              LEAF) \
    X(EXCHANGE_64,        helper_exchange_64,          LEAF) \
    X(EXCHANGE_ADD_64,    helper_exchange_add_64,      LEAF) \
    X(COMPARE_EXCHANGE_64, helper_compare_exchange_64,  LEAF)
/* clang-format on */

#define AS_HELPER(name, function, kind) HELPER_##name,
typedef enum { HELPERS(AS_HELPER) HELPER_COUNT } Helper;
#undef AS_HELPER

extern const void *const helper_functions[HELPER_COUNT];
bool helper_is_leaf(Helper helper);
const char *helper_name(Helper helper);

/* Stops for a collection, or reports a stack overflow. */
void helper_poll(void);
void helper_initialize_type(Type *type);

struct ThreadStaticBlock;

/* Each `type` here is prepared. */
Object *helper_new_object(Type *type);
Object *helper_new_vector(Type *type, intptr_t length);
/* `values` are a constructor's arguments: lengths, or pairs of lower bound and length. */
Object *helper_new_array(Type *type, const int32_t *values, uint32_t count);
Object *helper_is_instance(Object *object, Type *type);
Object *helper_cast(Object *object, Type *type);
void helper_check_element(Object *array, Object *value); /* stelem.ref's covariance check */
Object *helper_unbox(Object *box, Type *type);           /* checks, and returns the box */
Object *helper_box_nullable(Type *nullable, const void *value_on_stack);
void helper_unbox_nullable(Object *box, Type *nullable, void *value_on_stack);
void *helper_thread_statics(const struct ThreadStaticBlock *block);
Method *helper_virtual_function(Object *object, Method *declaration);

void helper_throw(Object *exception);
void helper_rethrow(Object *exception);
/* Goes on with the second pass after a finally or fault block: the arguments are the words of its UnwindState. */
void helper_resume_unwind(Object *exception, uintptr_t target_frame, uintptr_t target_clause);
void helper_throw_kind(ErrorKind kind);
void helper_throw_error(const Error *err);

/* memmove, without the slow case that it has on some processors. */
void helper_move_bytes(uint8_t *to, const uint8_t *from, size_t size_bytes);
/* memmove and memset for any size, with a safepoint after each HELPER_STRIP_BYTES. */
enum { HELPER_STRIP_BYTES = 256 * 1024 };
void helper_move_many_bytes(uint8_t *to, uint8_t *from, size_t size_bytes);
void helper_fill_many_bytes(uint8_t *to, int32_t value, size_t size_bytes);
/* By whole words, which memset does not promise, so that no thread sees a reference in part. */
void helper_clear_references(void *to, size_t size_bytes);

uint64_t helper_f64_to_u64(double value); /* saturates */
double helper_u64_to_f64(uint64_t value);
float helper_u64_to_f32(uint64_t value);

/* What a 32-bit processor may have no instruction for. Divisors have been checked; the last four are full fences. */
int32_t helper_divide_i32(int32_t a, int32_t b);
uint32_t helper_divide_u32(uint32_t a, uint32_t b);
int32_t helper_remainder_i32(int32_t a, int32_t b);
uint32_t helper_remainder_u32(uint32_t a, uint32_t b);
int64_t helper_divide_i64(int64_t a, int64_t b);
uint64_t helper_divide_u64(uint64_t a, uint64_t b);
int64_t helper_remainder_i64(int64_t a, int64_t b);
uint64_t helper_remainder_u64(uint64_t a, uint64_t b);
int64_t helper_high_product_i64(int64_t a, int64_t b);
uint64_t helper_high_product_u64(uint64_t a, uint64_t b);
double helper_i64_to_f64(int64_t value);
float helper_i64_to_f32(int64_t value);
int64_t helper_f64_to_i64(double value); /* saturates */
uint64_t helper_load_64(void *address);
uint64_t helper_exchange_64(void *address, uint64_t value);
uint64_t helper_exchange_add_64(void *address, uint64_t value);
uint64_t helper_compare_exchange_64(void *address, uint64_t value, uint64_t expected);
