#include "vm/image/units.h"

#include <inttypes.h>
#include <stdio.h>

#include "loader/framework.h"
#include "vm/base/checksum.h"
#include "vm/base/lock.h"
#include "vm/base/path.h"
#include "vm/base/zone.h"
#include "vm/binder/assembly.h"

static struct {
    Lock lock;
    Arena arena;
    const char *folder;
    Unit *first;
} units = {.lock = LOCK_INIT(RANK_IMAGE_UNITS)};

void units_choose_folder(const char *cache)
{
    const AotTarget *target = aot_this_target();
    if (!cache || !target)
        return;
    char name[sizeof "code-0123456789abcdef/"];
    (void)snprintf(name, sizeof name, "code-%016" PRIx64 "/", checksum_add(0, target, sizeof *target));
    units.folder = ARENA_JOIN(&units.arena, cache, name);
}

const char *units_folder(void)
{
    return units.folder;
}

static char *last_name(Arena *arena, const char *folder)
{
    const char *name = folder + strlen(path_folder(arena, folder));
    return arena_substring(arena, name, strcspn(name, "/"));
}

/* A shared framework lies in ROOT/shared/NAME/VERSION. */
static const char *framework_of(Arena *arena, const Module *module)
{
    if (!module->path || module->context != &default_context)
        return NULL;
    const char *versions = path_folder(arena, path_folder(arena, module->path));
    return string_equals(last_name(arena, path_folder(arena, versions)), "shared") ? last_name(arena, versions) : NULL;
}

/* CoreLib's size tells a copy that lacks its ReadyToRun code from the original. */
static const char *make_name(Arena *arena, const Module *module, const char *framework)
{
    uint64_t hash = checksum_add(image_file(corelib->image).size, aot_mvid(corelib->image), MVID_BYTES);
    hash = framework ? checksum_add(hash, module->path, (size_t)(path_file_name(module->path) - module->path))
                     : checksum_add(hash, aot_mvid(module->image), MVID_BYTES);
    enum { NAME_BYTES = 160 };
    char *name = arena_alloc(arena, NAME_BYTES);
    (void)snprintf(name, NAME_BYTES, "%.100s-%016" PRIx64 ".image", framework ? framework : module->name, hash);
    for (char *slash; (slash = strchr(name, '/'));)
        *slash = '_';
    return name;
}

Unit *unit_of(Module *module)
{
    Unit *unit = atomic_load_explicit(&module->unit, memory_order_acquire);
    if (unit)
        return unit;
    SCOPED_ARENA(arena);
    const char *framework = framework_of(&arena, module), *name = make_name(&arena, module, framework);
    lock_acquire(&units.lock);
    for (unit = units.first; unit && !string_equals(unit->name, name);)
        unit = unit->next;
    if (!unit) {
        unit = ARENA_NEW(&units.arena, Unit);
        *unit = (Unit){.next = units.first,
                       .name = arena_string(&units.arena, name),
                       .framework = framework ? arena_string(&units.arena, framework) : NULL};
        units.first = unit;
    }
    lock_release(&units.lock);
    module->unit = unit;
    return unit;
}

/* Assemblies are loaded before those that they use. So of two in one context, the first is the less widely shared. */
Unit *unit_for_key(const AotKey *key)
{
    Module *best = unit_scope(key);
    for (uint32_t i = 0; i < key->module_count; i++) {
        Module *module = key->modules[i];
        bool is_rival = !best || best->context == module->context;
        if (is_rival && !unit_of(module)->framework && (!best || module < best))
            best = module;
    }
    for (uint32_t i = 0; i < key->module_count && !best; i++)
        if (unit_of(key->modules[i]) != unit_of(corelib))
            best = key->modules[i];
    return unit_of(best ? best : corelib);
}

Module *unit_scope(const AotKey *key)
{
    Module *scope = NULL;
    for (uint32_t i = 0; i < key->module_count; i++) {
        Module *module = key->modules[i];
        if (module->context != &default_context && (!scope || zone_younger(scope, module) != scope))
            scope = module;
    }
    return scope;
}
