/* Numbers the messages between each pair of ranks. */
#include "ranks/tags.h"

#include <stdatomic.h>
#include <stdlib.h>

#define UNIT 256
#define CLASSES_PER_DOUBLING 8
#define CLASSES 64
#define LARGE_CLASS (CLASSES - 2)
#define BROADCAST_CLASS (CLASSES - 1)
#define EPOCHS 64

typedef struct tally {
    uint64_t turn; /* the count is of that turn, and so is zero in any later one */
    int64_t count;
} tally;

static struct {
    tally (*of_peer)[2][CLASSES];
    tally broadcasts;
    uint64_t turn; /* how many epochs have begun */
    int epoch;
    atomic_long held[EPOCHS];
} tags;

cleave_status tags_open(int rank_count) {
    tags.of_peer = calloc((size_t)rank_count, sizeof *tags.of_peer);
    tags.broadcasts = (tally){0};
    return tags.of_peer ? CLEAVE_OK : out_of_memory();
}

void tags_close(void) {
    free(tags.of_peer);
    tags.of_peer = NULL;
}

/* A size is rounded up to `steps` of UNIT << `doublings`. */
typedef struct size_class {
    int doublings;
    int64_t steps;
} size_class;

static size_class class_of(int64_t size) {
    size_class c = {0, ceil_div(size, UNIT)};
    for (; c.steps > INT64_C(2) * CLASSES_PER_DOUBLING; c.doublings++)
        c.steps = ceil_div(c.steps, 2);
    return c;
}

int64_t tags_padded_size(int64_t size) {
    size_class c = class_of(size);
    return c.steps * UNIT << c.doublings;
}

static int64_t next_tag(tally *t, int64_t class_number) {
    if (t->turn != tags.turn)
        *t = (tally){tags.turn, 0};
    return (t->count++ * CLASSES + class_number) * TAG_CHANNELS * EPOCHS + tags.epoch;
}

static int64_t next_for_size(tally *of_class, int64_t size) {
    size_class c = class_of(size);
    int64_t class_number = size > LARGEST_SMALL_MESSAGE
                               ? LARGE_CLASS
                               : (int64_t)c.doublings * CLASSES_PER_DOUBLING + c.steps;
    return next_tag(&of_class[class_number], class_number);
}

int64_t tags_for_send(int peer, int64_t size) {
    return next_for_size(tags.of_peer[peer][0], size);
}

int64_t tags_for_receive(int peer, int64_t size) {
    return next_for_size(tags.of_peer[peer][1], size);
}

int64_t tags_for_broadcast(void) {
    return next_tag(&tags.broadcasts, BROADCAST_CLASS);
}

int64_t tags_channel(int64_t tag, int channel) {
    return tag + (int64_t)channel * EPOCHS;
}

void tags_hold(int64_t tag) {
    tags.held[tag % EPOCHS]++;
}

void tags_release(int64_t tag) {
    tags.held[tag % EPOCHS]--;
}

epoch_set tags_busy_epochs(void) {
    epoch_set busy = 0;
    for (int e = 0; e < EPOCHS; e++)
        busy |= (epoch_set)(tags.held[e] > 0) << e;
    return busy;
}

/* With no number free, the present epoch goes on. */
void tags_begin_epoch(epoch_set busy) {
    if (~busy == 0)
        return;
    tags.epoch = lowest_bit(~busy);
    tags.turn++;
}
