/* Counts messages. */
#include "ranks/message_end.h"
#include "scheduler/execute/own_copy.h"
#include "scheduler/graph/dry/log.h"
#include "scheduler/graph/dry/values.h"

void message_count(task *t, const message_facts *facts) {
    cleave_stats *stats = &t->runtime->machine.stats;
    stats->bytes_staged += facts->staged_bytes;
    if (t->runtime->dry_run && facts->path != MESSAGE_BROADCAST)
        dry_log_message(t, facts->is_send, facts->path == MESSAGE_STAGED, facts->bytes);
    if (t->runtime->dry_run)
        dry_values_forget(t->runtime, t->needs, t->arg_count);
    if (!facts->is_send)
        return;
    stats->messages++;
    if (facts->path == MESSAGE_BROADCAST) {
        int others = t->runtime->cluster->position.count - 1;
        stats->broadcasts++;
        own_copy_count(t, 0, MOVE_TO_RANK, t->runtime->machine.gpu, NULL, facts->bytes * others);
        return;
    }
    for (int i = 0; i < t->arg_count; i++)
        own_copy_count(t, i, MOVE_TO_RANK, t->needs[i].device, NULL, task_argument_bytes(t, i));
}
