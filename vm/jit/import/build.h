/* vm/jit/import/build.h - appends instructions and blocks, folding constants on the way. */
#pragma once

#include "vm/jit/import/importer.h"

Ins *build(Importer *im, IrOp op, IrType type, uint32_t arg_count, Ins *const *args); /* never folds */
Ins *build_unary(Importer *im, IrOp op, IrType type, Ins *a, uint32_t flags);
Ins *build_binary(Importer *im, IrOp op, IrType type, Ins *a, Ins *b, uint32_t flags);
Ins *build_int(Importer *im, int32_t value);
Ins *build_word(Importer *im, intptr_t value);
Ins *build_float(Importer *im, IrType type, double value);
Ins *build_compare(Importer *im, Condition condition, Ins *a, Ins *b);
Ins *build_select(Importer *im, Condition condition, Ins *a, Ins *b, Ins *if_so, Ins *if_not);
Ins *build_narrow(Importer *im, Ins *value, Storage storage); /* does nothing unless `storage` is a small integer */
Ins *build_convert(Importer *im, Ins *value, IrType type);    /* CIL's implicit conversions */
Ins *build_unsigned_word(Importer *im, Ins *value);
void build_check(Importer *im, Condition condition, Ins *a, Ins *b, ErrorKind kind);
void build_null_check(Importer *im, Ins *pointer);
Ins *build_helper(Importer *im, Helper helper, IrType type, uint32_t arg_count, Ins *const *args);
Ins *build_rare_helper(Importer *im, Helper helper, IrType type, uint32_t arg_count,
                       Ins *const *args);                                            /* IR_PRESERVES */
void build_throw(Importer *im, Helper helper, uint32_t arg_count, Ins *const *args); /* ends the block */
#define ARGS(...) (uint32_t)(sizeof((Ins *[]){__VA_ARGS__}) / sizeof(Ins *)), ((Ins *[]){__VA_ARGS__})

/* Addresses of the VM's things: constants in optimized code, and cells in baseline code. */
Ins *build_pointer(Importer *im, const void *pointer); /* keeps the method out of native images */
Ins *build_symbol(Importer *im, CellKind kind, const void *subject,
                  const void *value); /* `value`, as that cell has it */
Ins *build_method(Importer *im, Method *method);
Ins *build_frozen(Importer *im, const Object *object);
Ins *build_lazy_cell(Importer *im, CellKind kind, uintptr_t subject, IrType type); /* baseline only */
Ins *build_type(Importer *im, Type *type);                                         /* prepared */
bool import_must_initialize(const Importer *im, Type *type);
void build_type_init(Importer *im, Type *type);

/* Blocks. A new one inherits the current one's handler. Only optimized code may use a value outside its own block. */
Block *build_new_block(Importer *im, bool cold);
void build_begin(Importer *im, Block *block);
Ins *build_end(Importer *im, IrOp op, uint32_t arg_count, Ins *const *args, uint32_t successor_count);
void build_jump(Importer *im, Block *target);
/* Goes on in a new block. Returns the branch, or NULL in dead code. */
Ins *build_branch_to(Importer *im, Condition condition, Ins *a, Ins *b, Block *taken);
