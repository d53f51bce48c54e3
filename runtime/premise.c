/* Notes a recording's premises, and checks them before a replay. */
#include "runtime/premise.h"

#include "core/view.h"
#include "scheduler/graph/array.h"

cleave_status premise_add(recording_object *r, const cleave_view *offsets, uint64_t last_write,
                          const int64_t *rows, const int64_t *values, int64_t count) {
    const size_t bytes = (size_t)count * sizeof *rows;
    for (int64_t i = 0; i < r->premises.count; i++) {
        const premise *p = &r->premises.items[i];
        if (view_equal(&p->offsets, offsets) && p->last_write == last_write && p->count == count &&
            memcmp(p->rows, rows, bytes) == 0)
            return CLEAVE_OK;
    }
    CLEAVE_TRY(VECTOR_RESERVE(&r->premises, 1));
    int64_t *words = malloc(2 * bytes);
    if (!words)
        return out_of_memory();
    r->premises.items[r->premises.count++] =
        (premise){*offsets, last_write, count, memcpy(words, rows, bytes),
                  memcpy(words + count, values, bytes)};
    return CLEAVE_OK;
}

/* An integer that is not negative has the same low bytes at any width. */
static cleave_status check_values(const premise *p) {
    for (int64_t i = 0; i < p->count; i++) {
        int64_t value = 0;
        CLEAVE_TRY(cleave_read(cleave_at(p->offsets, 0, p->rows[i]), &value,
                               (size_t)cleave_dtype_size(p->offsets.dtype)));
        if (value != p->values[i])
            return FAIL(CLEAVE_ERR_INVALID,
                        "the offsets in array '%s' no longer cut a launch where they did when it "
                        "was recorded; record it again",
                        cleave_name_of(p->offsets));
    }
    return CLEAVE_OK;
}

cleave_status premises_check(recording_object *r) {
    for (int64_t i = 0; i < r->premises.count; i++) {
        premise *p = &r->premises.items[i];
        if (!view_is_live(&p->offsets))
            return FAIL(CLEAVE_ERR_INVALID, "the offsets of a recorded launch have been destroyed");
        runtime_lock(r->runtime);
        uint64_t last_write = array_of(&p->offsets)->last_write;
        bool holds = last_write == p->last_write;
        runtime_unlock(r->runtime);
        if (holds)
            continue;
        CLEAVE_TRY(check_values(p));
        runtime_lock(r->runtime);
        p->last_write = last_write;
        runtime_unlock(r->runtime);
    }
    return CLEAVE_OK;
}
