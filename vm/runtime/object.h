/* vm/runtime/object.h - objects, as the VM's C code makes and reads them.
 *
 * Whatever allocates may collect, and returns NULL with an exception pending when it fails. Each prepares its type. */
#pragma once

#include "vm/runtime/thread.h"
#include "vm/types/cast.h"
#include "vm/types/module.h"

typedef struct String {
    Object header;
    uint32_t length;
    uint16_t chars[];
} String;

/* T[]. Any other array has its lengths, then its lower bounds, where `data` is. */
typedef struct {
    Object header;
    uint32_t length;
    _Alignas(POINTER_SIZE) uint8_t data[];
} Array;

static inline Type *object_type(const Object *object)
{
    return (Type *)(uintptr_t)object->type;
}

/* A box's value. */
static inline void *object_data(Object *object)
{
    return object + 1;
}

static inline void *array_data(Array *array)
{
    return (uint8_t *)array + object_type(&array->header)->shape.base_size - POINTER_SIZE;
}

/* A static field of a class of CoreLib, as an lvalue. Does not run the static constructor. */
#define CORELIB_STATIC(c_type, name_space, type, name)                                                              \
    (*(c_type *)CORELIB_NAMED(void *, corelib_static(corelib_type(name_space, type), name), name_space, type, name, \
                              CORELIB_NOT_A_METHOD))
void *corelib_static(Type *owner, const char *name);

/* An instance field of a class, as an lvalue. Store a reference through gc_store. */
#define OBJECT_FIELD(c_type, object, field) (*(c_type *)((uint8_t *)(object) + (field)->offset))

Object *object_new(Type *type); /* runs no constructor, not even the static one */
/* The same from the thread's buffer alone, so that it neither collects nor throws. NULL if it takes more than that,
 * or a tool is to hear of it. `type` is prepared. */
Object *object_try_new(Type *type);
Object *object_allocate(Type *type, uint32_t length, GcAllocFlags flags); /* as gc_allocate */
/* Outside the heap, for good. The collector does not see its fields. `type` is prepared. Any thread. */
Object *object_new_frozen(Type *type, uint32_t length);
/* `value` may point into the heap. A Nullable<T> boxes as T, or as NULL with nothing pending. */
Object *object_box(Type *type, const void *value);
/* Copies a value of a type that has been through type_load_value, with the write barrier. Never collects. */
void value_copy(Type *type, void *to, const void *from);

Array *array_new(Type *element, size_t length);
Array *vector_new(Type *vector_type, intptr_t length, GcAllocFlags flags); /* checks the length as newarr does */
Array *array_new_of_type(Type *array_type, const int32_t *lengths, const int32_t *lower_bounds /* may be NULL */);

String *string_new(size_t length);
String *string_from_utf8(const char *text);
String *string_from_utf16(const uint16_t *units, size_t length);
void string_to_text(Text *text, const String *string);

/* A slot beside `neighbour`, which is a root only as long as that zone has another reason to stay. Any thread. */
Object **object_slot_beside(const void *neighbour);

/* Its RuntimeType, which is frozen: it never moves or dies. Never collects, and any thread may call it. */
Object *type_object(Type *type, Error *err);
Type *type_of_object(const Object *runtime_type); /* the inverse of type_object */

/* isinst, with IDynamicInterfaceCastable. `object` is not NULL. May collect. */
CastResult object_is_instance(Object *object, Type *type, Error *err);

/* castclass: false with an exception pending. `object` is not NULL. May collect. */
bool object_check_cast(Object *object, Type *type);

/* Runs the static constructor, unless it has run, or this thread is in it, or waiting would deadlock; sets
 * `initialized` only once it has finished. False with an exception pending. */
bool type_initialize(Type *type);
/* Whether `initialized` is set; sets it first if the type has no static constructor. Any thread. */
bool type_is_initialized(Type *type);
/* For tools, with the world stopped: the type whose static constructor a thread waits for, or NULL. */
Type *type_initializer_awaited_by(const Thread *thread, Thread **runner);
/* Runs the static constructor of <Module>, likewise. */
bool module_initialize(Module *module);
/* <Module>, if it has a static constructor; otherwise NULL. Any thread. */
Type *module_initializer_type(Module *module);
