/* vm/diag/call_tree.c - the tree of a profile, and the names of its frames. */
#include "vm/diag/call_tree.h"

#include <dlfcn.h>

#include "vm/base/arena.h"
#include "vm/base/os.h"
#include "vm/base/table.h"
#include "vm/types/method.h"
#include "vm/types/names.h"

enum { MAX_NODES = 1 << 20 };

CallTree call_tree_new(void)
{
    CallNode *nodes = os_map_zeroed(MAX_NODES * sizeof(CallNode));
    if (!nodes)
        fatal("no address space for the profile; raise `ulimit -v`");
    return (CallTree){nodes, 1};
}

void call_tree_free(CallTree *tree)
{
    os_unmap(tree->nodes, MAX_NODES * sizeof(CallNode));
    *tree = (CallTree){0};
}

/* A child that is found moves to the front, since the next sample is likely to be the same. */
uint32_t call_tree_child(CallTree *tree, uint32_t parent, ProfileFrame frame)
{
    CallNode *nodes = tree->nodes;
    uint32_t *link = &nodes[parent].first_child;
    while (*link && (nodes[*link].frame.subject != frame.subject || nodes[*link].frame.kind != frame.kind))
        link = &nodes[*link].next_sibling;
    uint32_t child = *link;
    if (child) {
        *link = nodes[child].next_sibling;
    } else if (tree->count < MAX_NODES) {
        child = tree->count++;
        nodes[child] = (CallNode){.frame = frame, .parent = parent};
    } else {
        return parent;
    }
    nodes[child].next_sibling = nodes[parent].first_child;
    return nodes[parent].first_child = child;
}

bool sample_add(Sample *sample, FrameKind kind, const void *subject)
{
    if (sample->count == SAMPLE_DEPTH) {
        sample->frames[SAMPLE_DEPTH - 1] = (ProfileFrame){FRAME_LABEL, "[outer frames]"};
        return false;
    }
    sample->frames[sample->count++] = (ProfileFrame){kind, subject};
    return true;
}

void call_tree_add(CallTree *tree, const Sample *sample, uint64_t weight)
{
    uint32_t node = 0;
    for (uint32_t i = sample->count; i-- > 0;)
        node = call_tree_child(tree, node, sample->frames[i]);
    tree->nodes[node].self += weight;
}

/* ---- Names ---- */

static void format_native(Text *text, const void *address)
{
    Dl_info own, info;
    if (!dladdr(address, &info)) {
        text_add(text, "[native]");
    } else if (dladdr(format_native, &own) && own.dli_fbase == info.dli_fbase) {
        text_add(text, "[runtime]");
    } else {
        const char *slash = strrchr(info.dli_fname, '/');
        text_format(text, "%s%s[%s]", info.dli_sname ? info.dli_sname : "", info.dli_sname ? " " : "",
                    slash ? slash + 1 : info.dli_fname);
    }
}

static bool is_same_name(const void *item, const void *key)
{
    return string_equals(item, key);
}

const char *profile_frame_name(ProfileFrame frame)
{
    static Table names;
    Text text = {0};
    switch (frame.kind) {
    case FRAME_LABEL: text_add(&text, frame.subject); break;
    case FRAME_METHOD: method_format_name(&text, frame.subject); break;
    case FRAME_TYPE: type_format_name(&text, frame.subject, NAME_NAMESPACE); break;
    case FRAME_NATIVE: format_native(&text, frame.subject); break;
    }
    /* A program chooses its names, and may not break a line of a report or steer a terminal with them. */
    for (size_t i = 0; i < text.length; i++)
        if ((uint8_t)text.data[i] < ' ' || text.data[i] == ';')
            text.data[i] = '?';
    uint32_t hash = hash_string(text_string(&text));
    char *name = table_find(&names, hash, is_same_name, text_string(&text));
    if (!name)
        table_add(&names, hash, name = permanent_string(text_string(&text)));
    text_free(&text);
    return name;
}

CallTree call_tree_by_name(const CallTree *tree)
{
    CallTree named = call_tree_new();
    Arena arena = {0};
    uint32_t *twins = ARENA_ARRAY(&arena, uint32_t, tree->count);
    for (uint32_t i = 1; i < tree->count; i++) {
        const CallNode *node = &tree->nodes[i];
        ProfileFrame label = {FRAME_LABEL, profile_frame_name(node->frame)};
        twins[i] = call_tree_child(&named, twins[node->parent], label);
        named.nodes[twins[i]].self += node->self;
    }
    arena_free(&arena);
    return named;
}
