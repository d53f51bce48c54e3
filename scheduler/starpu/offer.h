/* How a stock StarPU policy chooses among devices. It knows only workers, so each worker stands for
 * one device, or for several if there are too few, and is given the cost of the task there. */
#ifndef CLEAVE_SCHEDULER_STARPU_OFFER_H
#define CLEAVE_SCHEDULER_STARPU_OFFER_H

#include "scheduler/starpu/queue.h"

typedef struct engine_offer engine_offer;

/* What a task would cost on one device. */
typedef struct engine_bid {
    int place; /* of the device, among those that the process has listed */
    engine_queue *queue;
    double seconds; /* beyond the wait for the StarPU tasks that are ahead of it */
} engine_bid;

/* For engine_item.offer, which is used up by submission. NULL without memory, or if the only bid is
 * of a queue that no StarPU worker serves. */
engine_offer *engine_offer_create(const char *kernel, const engine_bid *bids, int count);

/* While an item that had an offer runs: the places that its worker stands for. Else none. */
cleave_devices engine_offer_accepted(void);

/* Submits the item as a StarPU task, of a codelet that has its kernel's name. */
void offer_submit(engine_item *item);

#endif
