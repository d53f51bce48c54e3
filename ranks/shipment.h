/* Cuts the regions that go between ranks into pieces, and groups those into messages. The outcome
 * depends only on what all ranks know, so both ends of a message find the same. */
#ifndef CLEAVE_RANKS_SHIPMENT_H
#define CLEAVE_RANKS_SHIPMENT_H

#include "scheduler/graph/array.h"
#include "scheduler/graph/dry/message_place.h"

/* A rank passes on only what has come in full, so more than this goes in several messages. */
#define LARGEST_MESSAGE (256 * MIB)

/* Pieces that go the same way share a message, up to that size and so many. */
#define MOST_PIECES 256

typedef struct shipment {
    cleave_view view;
    int from, to;
    int pieces; /* on the first of a message: how many it has, which follow one another */
    int device; /* where the receiver would like it, or -1 for its host */
    message_place place;
} shipment;

static inline int64_t shipment_bytes(const shipment *s) {
    return cleave_count(s->view) * cleave_dtype_size(s->view.dtype);
}

typedef VECTOR(shipment) shipment_list;

cleave_status shipments_add(shipment_list *shipments, array_object *array, const region *r,
                            int from, int to, int wanted);

/* For the shipments from `first` on, which are of one array and share no cell that goes to one
 * rank. */
void shipments_form(shipment_list *shipments, int64_t first);

#endif
