/* vm/types/overload.c - finds a method by the types of its parameters. */
#include "vm/types/overload.h"

#include "vm/types/module.h"

Method *method_find_exact(Type *owner, const char *name, Type *const *params, uint32_t param_count)
{
    const Image *image = owner->module->image;
    TokenList methods = metadata_list(image, owner->token, LIST_METHODS);
    for (uint32_t i = 0; i < methods.count; i++) {
        Token token = token_list_at(methods, i);
        if (!string_equals(metadata_string(image, token, METHOD_DEF_NAME), name))
            continue;
        Error err;
        Method *method = method_get(owner, token, NULL);
        const Signature *signature = method_signature(method, &err);
        if (signature && signature->param_count == param_count &&
            memcmp(signature->params, params, param_count * sizeof(Type *)) == 0)
            return method;
    }
    return NULL;
}
