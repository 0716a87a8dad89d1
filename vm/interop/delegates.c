#include "vm/interop/delegates.h"

#include "vm/base/arena.h"
#include "vm/base/lock.h"
#include "vm/base/memo.h"
#include "vm/base/zone.h"
#include "vm/interop/plan.h"
#include "vm/runtime/call.h"
#include "vm/runtime/exception.h"
#include "vm/stubs/delegate.h"
#include "vm/types/contract.h"
#include "vm/types/field.h"

#define DELEGATE_FIELD(c_type, delegate, name) OBJECT_FIELD(c_type, delegate, CORELIB_FIELD("System", "Delegate", name))

/* The count of a delegate that calls native code. */
enum { WRAPS_FUNCTION = -1 };

/* A native entry point and the weak handle through which it finds its delegate. */
typedef struct Callback {
    struct Callback *next;
    void *entry;
    Handle delegate;
    uint32_t hash; /* the delegate's */
} Callback;

/* The callbacks of one delegate type. Entry points last as long as the type, so those of dead delegates are
 * used again. */
typedef struct {
    Method *stub; /* takes the native arguments, then the handle */
    const Signature *native_signature;
    Callback *used, *free;
    uint32_t used_count, sweep_at;
} Pool;

/* With this many callbacks of a type in use, a young collection that frees some is cheaper than making as many
 * again. */
enum { FIRST_SWEEP = 32, COLLECT_BEFORE_SWEEP = 1024 };

static Lock lock = LOCK_INIT(RANK_CALLBACKS); /* of the pools and both tables */
static Table by_delegate, by_entry;

static uint32_t hash_entry(const void *entry)
{
    return hash_mix(0, (uintptr_t)entry);
}

static bool has_entry(const void *item, const void *entry)
{
    return ((const Callback *)item)->entry == entry;
}

/* Its delegate type is being unloaded. */
static void free_callback(void *subject)
{
    Callback *callback = subject;
    lock_acquire(&lock);
    table_remove(&by_delegate, callback->hash, callback);
    table_remove(&by_entry, hash_entry(callback->entry), callback);
    lock_release(&lock);
    gc_handle_free(callback->delegate);
}

static Pool *make_pool(Type *type, Error *err)
{
    const Plan *plan = plan_callback(type, err);
    if (!plan)
        return NULL;
    Pool *pool = NEW_BESIDE(type, Pool);
    pool->native_signature = plan_native_signature(plan);
    pool->sweep_at = FIRST_SWEEP;
    IlBuilder *il = il_begin_beside(type);
    stub_call_in(il, plan, delegate_invoke_method(type, err));
    pool->stub = il_stub_method("Callback", type, signature_with_word(pool->native_signature), il_finish(il));
    return pool;
}

static Callback *make_callback(const Pool *pool, Error *err)
{
    Callback *callback = NEW_BESIDE(pool, Callback);
    callback->delegate = gc_handle_new(HANDLE_WEAK_TRACK_RESURRECTION, NULL);
    if (!callback->delegate) {
        error_set(err, ERR_OUT_OF_MEMORY, "%s", "");
        return NULL;
    }
    IlBuilder *il = il_begin_beside(pool);
    for (uint32_t i = 0; i < pool->native_signature->param_count; i++)
        il_variable(il, CIL_LDARG, i);
    il_pointer(il, callback->delegate);
    il_method(il, CIL_CALL, pool->stub);
    il_op(il, CIL_RET);
    Method *method = il_stub_method("CallbackEntry", pool->stub->owner, pool->native_signature, il_finish(il));
    callback->entry = stub_native_entry(method, err);
    if (!callback->entry) {
        gc_handle_free(callback->delegate);
        return NULL;
    }
    lock_acquire(&lock);
    table_add(&by_entry, hash_entry(callback->entry), callback);
    lock_release(&lock);
    zone_on_free(callback, free_callback);
    return callback;
}

static void push(Callback **list, Callback *callback)
{
    callback->next = *list;
    *list = callback;
}

static void sweep(Pool *pool)
{
    for (Callback **link = &pool->used, *callback; (callback = *link);) {
        if (*callback->delegate) {
            link = &callback->next;
            continue;
        }
        *link = callback->next;
        table_remove(&by_delegate, callback->hash, callback);
        push(&pool->free, callback);
        pool->used_count--;
    }
    pool->sweep_at = MAX(pool->sweep_at, 2 * pool->used_count);
    if (pool->sweep_at < COLLECT_BEFORE_SWEEP && !pool->free)
        pool->sweep_at *= 2;
}

static Callback *take_callback(Pool *pool, Error *err)
{
    thread_check_safepoint();
    lock_acquire(&lock);
    bool collect = !pool->free && pool->used_count >= MAX(pool->sweep_at, COLLECT_BEFORE_SWEEP);
    lock_release(&lock);
    if (collect)
        gc_collect(&current_thread->mutator, 0);

    lock_acquire(&lock);
    if (!pool->free && pool->used_count >= pool->sweep_at)
        sweep(pool);
    Callback *callback = pool->free;
    if (callback)
        pool->free = callback->next;
    lock_release(&lock);
    return callback ? callback : make_callback(pool, err);
}

static bool callback_matches(const void *item, const void *delegate)
{
    return *((const Callback *)item)->delegate == delegate;
}

/* Returns the delegate's callback. If it has none, `spare` becomes that; otherwise `spare` goes back. */
static Callback *find_or_assign(Pool *pool, Object *delegate, uint32_t hash, Callback *spare)
{
    lock_acquire(&lock);
    Callback *callback = table_find(&by_delegate, hash, callback_matches, delegate);
    if (spare && callback) {
        push(&pool->free, spare);
    } else if (spare) {
        callback = spare;
        callback->hash = hash;
        gc_handle_set(callback->delegate, delegate);
        table_add(&by_delegate, hash, callback);
        push(&pool->used, callback);
        pool->used_count++;
    }
    lock_release(&lock);
    return callback;
}

static Callback *callback_of(Object *delegate, Error *err)
{
    static Memo pools;
    ROOT(delegate);
    Type *type = object_type(delegate);
    Pool *pool = memo_get(&pools, type);
    if (!pool && !(pool = memo_put(&pools, type, make_pool(type, err))))
        return NULL;

    Method *identity_hash = CORELIB_METHOD("System.Runtime.CompilerServices", "RuntimeHelpers", "GetHashCode", 1);
    uintptr_t identity;
    if (!call_words(identity_hash, &identity, (uintptr_t[]){(uintptr_t)delegate})) {
        err->kind = ERR_PENDING;
        return NULL;
    }
    uint32_t hash = hash_mix(0, (uint32_t)identity);
    Callback *callback = find_or_assign(pool, delegate, hash, NULL);
    if (callback)
        return callback;
    Callback *spare = take_callback(pool, err);
    return spare ? find_or_assign(pool, delegate, hash, spare) : NULL;
}

static void throw_generic_delegate(void)
{
    Field *param_name = CORELIB_FIELD("System", "ArgumentException", "_paramName");
    String *name = string_from_utf8("delegate");
    if (!name)
        return;
    ROOT(name);
    throw_kind(ERR_ARGUMENT, "The specified Type must not be a generic type.");
    Object *exception = current_thread->pending;
    if (object_type(exception) == param_name->owner) /* or else memory ran out */
        gc_store(&OBJECT_FIELD(Object *, exception, param_name), (Object *)name);
}

void *delegate_to_function(Object *delegate)
{
    if (OBJECT_FIELD(intptr_t, delegate, CONTRACT_FIELD(DELEGATE_COUNT)) == WRAPS_FUNCTION)
        return DELEGATE_FIELD(void *, delegate, "_methodPtrAux");
    if (object_type(delegate)->args) {
        throw_generic_delegate();
        return NULL;
    }
    Error err;
    Callback *callback = callback_of(delegate, &err);
    if (!callback)
        throw_error(&err);
    return callback ? callback->entry : NULL;
}

/* What Invoke reaches in a delegate that wraps a function. */
static Method *make_invoker(Type *type, Error *err)
{
    const Plan *plan = plan_delegate(type, err);
    if (!plan)
        return NULL;
    IlBuilder *il = il_begin_beside(type);
    uint32_t function = il_local(il, word_type(), false);
    il_variable(il, CIL_LDARG, 0);
    il_field(il, CIL_LDFLD, CORELIB_FIELD("System", "Delegate", "_methodPtrAux"));
    il_variable(il, CIL_STLOC, function);
    stub_call_out(il, plan, 1, function);
    return il_stub_method("NativeCall", type, plan->signature, il_finish(il));
}

Object *delegate_from_function(void *function, Type *delegate_type)
{
    thread_check_safepoint();
    static Memo invokers;
    Error err;
    lock_acquire(&lock);
    const Callback *callback = table_find(&by_entry, hash_entry(function), has_entry, function);
    lock_release(&lock);
    if (callback && *callback->delegate)
        return *callback->delegate;
    if (type_is_abstract(delegate_type)) {
        throw_kind(ERR_ARGUMENT, "A native function can only become a delegate of a concrete type.");
        return NULL;
    }

    Method *invoker = memo_get(&invokers, delegate_type);
    if (!invoker && !(invoker = memo_put(&invokers, delegate_type, make_invoker(delegate_type, &err)))) {
        throw_error(&err);
        return NULL;
    }
    Object *delegate = object_new(delegate_type);
    if (!delegate)
        return NULL;
    gc_store(&DELEGATE_FIELD(Object *, delegate, "_target"), delegate);
    DELEGATE_FIELD(Method *, delegate, "_methodPtr") = invoker;
    DELEGATE_FIELD(void *, delegate, "_methodPtrAux") = function;
    OBJECT_FIELD(intptr_t, delegate, CONTRACT_FIELD(DELEGATE_COUNT)) = WRAPS_FUNCTION;
    return delegate;
}
