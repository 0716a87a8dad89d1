/* vm/jit/import/tokens.h - resolves an instruction's token, and says what happens when that fails.
 *
 * A token that does not load is no return value here: the function leaves through import_fail_load. */
#pragma once

#include "vm/jit/import/importer.h"

_Noreturn void import_invalid(Importer *im, const char *reason);
_Noreturn void import_fail_load(Importer *im); /* makes the instruction throw `im->err` */
Type *import_type(Importer *im);               /* of the instruction's token, through type_load_value */
Method *import_callee(Importer *im);
Field *import_field(Importer *im);
const Signature *import_signature(Importer *im);
const Signature *import_method_signature(Importer *im, Method *method);
/* For a native image, which must know what each method's code depends on. */
void import_mention(Importer *im, Type *type);
void import_mention_token(Importer *im, Module *module, Token token);
void import_mention_method(Importer *im, const Method *method);
void import_stub_pointer(Importer *im); /* CIL_LOAD_POINTER */
void import_ldstr(Importer *im);
void import_ldtoken(Importer *im);
Value import_member_handle(Importer *im, Method *method, Field *field);
bool import_catch_type(Importer *im, Token token, Type **type);

/* Goes on only if `loaded`. */
static inline void import_require(Importer *im, bool loaded)
{
    if (UNLIKELY(!loaded))
        import_fail_load(im);
}
