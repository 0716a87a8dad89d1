#include "vm/cache/replay.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "vm/base/os.h"
#include "vm/binder/assembly.h"
#include "vm/image/images.h"
#include "vm/image/units.h"

static size_t room_for(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? align_up((size_t)status.st_size, os_page_size()) : 0;
}

size_t replay_room_bytes(const Journal *journal)
{
    size_t size_bytes = 0;
    for (uint32_t i = 0; i < journal->tables.header->modules.count; i++)
        size_bytes += room_for(aot_module_name(&journal->tables, i));
    return size_bytes;
}

/* A file that is changed again within the tick of the clock keeps its stamp, so it is read only once that has passed. A
 * file from the future would never settle. */
static bool await_settling(const char *path, uint64_t stamp)
{
    const int64_t second = 1000000000, longest_wait = 5 * second;
    Stamp present = stamp_of_path(path);
    int64_t wait = stamp_nanoseconds_to_settle(present);
    if (present.hash != stamp || wait > longest_wait)
        return false;
    struct timespec left = {(time_t)(wait / second), (long)(wait % second)};
    while (wait && nanosleep(&left, &left) != 0)
        continue;
    return true;
}

static Image *open_module(const AotTables *tables, uint32_t number, uint8_t **place, const uint8_t *end)
{
    const char *path = aot_module_name(tables, number);
    uint64_t stamp = tables->modules[number].fingerprint.stamp;
    Error ignored;
    Image *image = !await_settling(path, stamp) ? NULL
                   : *place                     ? image_open_file_at(path, *place, (size_t)(end - *place), &ignored)
                                                : image_open_file(path, &ignored);
    if (!image || image_stamp(image).hash != stamp)
        return NULL;
    if (*place)
        *place += align_up(image_file(image).size, os_page_size());
    return image;
}

bool replay_open(const Journal *journal, uint8_t *place, Replay *replay)
{
    const AotTables *tables = &journal->tables;
    const uint8_t *end = place ? place + replay_room_bytes(journal) : NULL;
    LoadContext *contexts[CONTEXT_LIMIT] = {[CONTEXT_HOST] = &default_context, [CONTEXT_DEFAULT] = &default_context};
    *replay = (Replay){journal, NULL, checked_calloc(tables->header->modules.count, sizeof(Module *))};
    host_open_nothing();
    for (uint32_t i = 0; i < tables->header->modules.count && (i == 0 || corelib); i++) {
        uint32_t number = tables->modules[i].context;
        Image *image = number < CONTEXT_LIMIT ? open_module(tables, i, &place, end) : NULL;
        if (!image)
            continue;
        contexts[number] = contexts[number] ? contexts[number] : context_new(0, false);
        Module *module = assembly_add_unannounced(contexts[number], image, number == CONTEXT_HOST);
        replay->modules[i] = module->image == image ? module : NULL;
    }
    Error ignored;
    AotFile *file = corelib && aot_entities_are_sound(tables) ? aot_file_of_segment(journal->segment, &ignored) : NULL;
    if (!file)
        return false;
    replay->image = file->image;
    for (uint32_t i = 0; i < tables->header->modules.count; i++)
        aot_image_bind(file->image, i, replay->modules[i]);
    aot_use_library_image(journal_library_image(journal));
    return true;
}

bool replay_is_current(const Replay *replay)
{
    for (uint32_t i = 0; i < replay->journal->tables.header->modules.count; i++) {
        const Image *image = replay->modules[i] ? replay->modules[i]->image : NULL;
        if (image && stamp_of_path(image_path(image)).hash != image_stamp(image).hash)
            return false;
    }
    return true;
}

Method *replay_method(const Replay *replay, const Note *note)
{
    Error ignored;
    return note->kind == NOTE_METHOD ? aot_image_entity(replay->image, note->entities[0], SORT_METHOD, &ignored) : NULL;
}

void replay_check_cache(void)
{
    enum { CALLS_PER_LOOK = 64 };
    static uint32_t calls;
    if (calls++ % CALLS_PER_LOOK == 0 && access(units_folder(), F_OK) != 0)
        _exit(EXIT_FAILURE);
}
