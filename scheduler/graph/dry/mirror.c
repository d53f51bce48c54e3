/* Pairs a rank's receives with its own sends. */
#include "scheduler/graph/dry/mirror.h"

#include "core/host_time.h"

void mirror_note_submission(dry_log *log, step_number submission) {
    if (current_task || host_time_call_number() == log->last_call)
        return;
    log->last_call = host_time_call_number();
    log->simulation.lacks_memory |= VECTOR_PUSH(&log->calls, submission) != CLEAVE_OK;
}

/* How many calls had begun by that step. */
static int32_t call_of(const dry_log *log, step_number submission) {
    int64_t low = 0, high = log->calls.count;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (log->calls.items[middle] <= submission)
            low = middle + 1;
        else
            high = middle;
    }
    return (int32_t)low;
}

void mirror_note_message(dry_log *log, step_number submission, step_number step, bool is_send,
                         int64_t bytes) {
    /* Sizes that are a power of two, or nearly, fall in the middle of a class. */
    int size_class = 64 - __builtin_clzll((uint64_t)(bytes + bytes / 2) | 1);
    logged_message m = {call_of(log, submission), size_class, submission, step, is_send};
    log->simulation.lacks_memory |= VECTOR_PUSH(&log->messages, m) != CLEAVE_OK;
}

static bool are_alike(const logged_message *a, const logged_message *b) {
    return a->call == b->call && a->size_class == b->size_class;
}

/* Among those that are alike, the receives come first. */
static int compare_messages(const void *first, const void *second) {
    const logged_message *a = first, *b = second;
    if (!are_alike(a, b))
        return a->call != b->call ? a->call - b->call : a->size_class - b->size_class;
    return a->is_send != b->is_send ? a->is_send - b->is_send : a->order - b->order;
}

/* A rank that passes on what it receives has a send that waits for its own mirror image. */
void mirror_messages(dry_log *log) {
    logged_message *all = log->messages.items;
    const int64_t count = log->messages.count;
    if (count > 0)
        qsort(all, (size_t)count, sizeof *all, compare_messages);
    for (int64_t first = 0, end = 0; first < count; first = end) {
        int64_t sends = first;
        for (; end < count && are_alike(&all[first], &all[end]); end++)
            sends += !all[end].is_send;
        for (int64_t i = 0; first + i < sends && sends + i < end; i++)
            simulation_order(&log->simulation, all[sends + i].step, all[first + i].step,
                             AFTER_START_IF_POSSIBLE);
    }
    log->messages.count = log->calls.count = 0;
}
