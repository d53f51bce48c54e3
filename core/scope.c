/* A thread's scopes are only a depth and a stack of handles. Nothing points to a scope or to a
 * runtime, and no handle is given out twice, so either may go first. */
#include "core/scope.h"

#include "core/handle.h"
#include "core/vector.h"

#include <string.h>

typedef struct owned_array {
    cleave_array *handle;
    int64_t depth; /* of its scope, from 1 */
} owned_array;

static _Thread_local int64_t depth;
static _Thread_local VECTOR(owned_array) owned; /* in order of depth */

cleave_scope cleave_scope_begin(void) {
    return (cleave_scope){.thread = &depth, .depth = ++depth};
}

bool scope_is_open(const cleave_scope *scope) {
    return scope && scope->thread == &depth && scope->depth > 0 && scope->depth <= depth;
}

/* Arrays that have been destroyed make room first, so a long loop in one scope takes no memory. */
cleave_status scope_make_room(void) {
    if (depth == 0 || owned.count < owned.capacity)
        return CLEAVE_OK;
    int64_t live = 0;
    for (int64_t i = 0; i < owned.count; i++)
        if (handle_find(owned.items[i].handle))
            owned.items[live++] = owned.items[i];
    owned.count = live;
    return VECTOR_RESERVE(&owned, live + 1);
}

void scope_own(cleave_array *array) {
    if (depth > 0)
        owned.items[owned.count++] = (owned_array){array, depth};
}

cleave_array *scope_unwind(cleave_scope *scope) {
    if (owned.count > 0 && owned.items[owned.count - 1].depth >= scope->depth)
        return owned.items[--owned.count].handle;
    depth = scope->depth - 1;
    *scope = (cleave_scope){0};
    if (depth == 0)
        VECTOR_FREE(&owned);
    return NULL;
}

/* The array's place among those of at least that depth, or -1. */
static int64_t find(const cleave_array *handle, int64_t least_depth) {
    for (int64_t i = owned.count - 1; i >= 0 && owned.items[i].depth >= least_depth; i--)
        if (owned.items[i].handle == handle)
            return i;
    return -1;
}

cleave_view cleave_detach(cleave_view view) {
    int64_t i = find(view.array, 1);
    if (i >= 0)
        memmove(owned.items + i, owned.items + i + 1,
                (size_t)(--owned.count - i) * sizeof *owned.items);
    return view;
}

cleave_view cleave_keep(cleave_view view) {
    if (depth == 1)
        return cleave_detach(view);
    int64_t i = find(view.array, depth);
    if (i < 0)
        return view;
    for (; i > 0 && owned.items[i - 1].depth == depth; i--)
        owned.items[i] = owned.items[i - 1];
    owned.items[i] = (owned_array){view.array, depth - 1};
    return view;
}
