/* Futures and streams cross ranks as empty messages, which say that a task has finished. */
#ifndef CLEAVE_RANKS_NEWS_H
#define CLEAVE_RANKS_NEWS_H

#include "ranks/cluster.h"

typedef VECTOR(task *) task_list;

/* Every rank calls this. On each of `listeners` it adds tasks that finish once `earlier` has on all
 * of `sources`. The caller releases them. */
cleave_status news_pass(cluster *c, precedent earlier, rank_range sources, rank_range listeners,
                        task_list *told);

#endif
