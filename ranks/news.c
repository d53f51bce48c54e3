/* Tells some ranks that a task has finished on others. */
#include "ranks/news.h"

#include "ranks/message.h"
#include "scheduler/execute/submit.h"

/* With more sources and listeners than this, news is passed on from rank to rank. */
#define MOST_IN_DIRECT_TALK 5

static cleave_status tell_directly(cluster *c, precedent earlier, rank_range sources,
                                   rank_range listeners, task_list *told) {
    for (int from = sources.first; ranks_have(sources, from); from++) {
        for (int to = listeners.first; ranks_have(listeners, to); to++) {
            task *news = NULL;
            CLEAVE_TRY(VECTOR_RESERVE(told, 1));
            if (from != to)
                CLEAVE_TRY(message_tell(c, earlier, from, to, &news));
            if (news)
                told->items[told->count++] = news;
        }
    }
    return CLEAVE_OK;
}

/* One round of a dissemination barrier. *known becomes a task that covers twice as many ranks. */
static cleave_status pass_on(cluster *c, int distance, precedent *known) {
    const int own = c->position.rank, count = c->position.count;
    task *both[2] = {known->task};
    CLEAVE_TRY(message_tell(c, *known, own, (own + distance) % count, &both[1]));
    CLEAVE_TRY(message_tell(c, *known, (own - distance + count) % count, own, &both[1]));
    const submission join = {.action = TASK_MOVE,
                             .name = "news",
                             .program_order = c->submissions,
                             .ignores_failed_precedents = !known->passes_failure,
                             .task = CLEAVE_TASK(.after = both, .after_count = 2)};
    cleave_status status = submit_here(c->runtime, &join, &known->task);
    task_release(both[1]);
    if (status == CLEAVE_OK)
        task_release(both[0]);
    return status;
}

cleave_status news_pass(cluster *c, precedent earlier, rank_range sources, rank_range listeners,
                        task_list *told) {
    if (sources.count == 0 || sources.count + listeners.count <= MOST_IN_DIRECT_TALK)
        return tell_directly(c, earlier, sources, listeners, told);
    CLEAVE_TRY(VECTOR_RESERVE(told, 1));
    cleave_status status = CLEAVE_OK;
    task_retain(earlier.task);
    for (int distance = 1; distance < c->position.count && status == CLEAVE_OK; distance *= 2)
        status = pass_on(c, distance, &earlier);
    told->items[told->count++] = earlier.task;
    return status;
}
