/* vm/types/module.h - a loaded assembly, which has one module. */
#pragma once

#include "vm/types/type.h"

typedef struct LoadContext LoadContext;

struct Module {
    Image *image;
    LoadContext *context;
    const char *name;                      /* the assembly's simple name */
    const char *path;                      /* NULL if it came from bytes */
    bool dynamic;                          /* its image grows */
    bool is_hosts;                         /* the program's configuration says which file this name stands for */
    _Atomic bool is_dormant;               /* it is a snapshot's, and does not count as loaded yet */
    _Atomic(struct Unit *) unit;           /* the native images'; NULL until they have looked */
    _Atomic uint8_t build_kind;            /* the compiler's: Debug or not, once it has looked */
    Handle assembly_object, module_object; /* NULL until asked for */
    struct ModuleTypes *types;             /* the type system's caches */
    /* Of a dynamic module; may be NULL. Asked when a type is named before module_complete_type, to give the program
     * the chance to complete it. False with `err` set if that failed. */
    bool (*demand_type)(Module *module, Token type_def, Error *err);
};

extern Module *corelib;

/* Sets up `types`, for a Module whose other fields are filled. */
void module_init_types(Module *module);

/* Says that a dynamic module's TypeDef has all its rows. Until then it cannot be named, unless it is <Module>. */
void module_complete_type(Module *module, Token type_def);
bool module_type_is_complete(const Module *module, Token type_def);

/* Makes the module's TypeRefs and MemberRefs be resolved again. There is no other thread. */
void module_forget_references(Module *module);

/* Its full display name. */
void module_format_name(Text *text, const Module *module);

/* Purges every cache of what lies in a zone that is about to be freed. With the world stopped. */
void types_forget_condemned(void);
