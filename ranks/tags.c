/* Numbers the messages between each pair of ranks. */
#include "ranks/tags.h"

#include <stdatomic.h>
#include <stdlib.h>

#define UNIT 256
#define CLASSES_PER_DOUBLING 32
#define CLASSES 2048
#define EPOCHS 64

typedef struct tally {
    uint64_t turn; /* the count is of that turn, and so is zero in any later one */
    int64_t count;
} tally;

static struct {
    tally (*of_peer)[2][CLASSES];
    uint64_t turn; /* how many epochs have begun */
    int epoch;
    atomic_long awaited[EPOCHS];
} tags;

cleave_status tags_open(int rank_count) {
    tags.of_peer = calloc((size_t)rank_count, sizeof *tags.of_peer);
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

static int64_t next_tag(tally *of_class, int64_t size) {
    size_class c = class_of(size);
    int64_t class_number = (int64_t)c.doublings * CLASSES_PER_DOUBLING + c.steps;
    tally *t = &of_class[class_number];
    if (t->turn != tags.turn)
        *t = (tally){tags.turn, 0};
    return (t->count++ * CLASSES + class_number) * EPOCHS + tags.epoch;
}

int64_t tags_for_send(int peer, int64_t size) {
    return next_tag(tags.of_peer[peer][0], size);
}

int64_t tags_for_receive(int peer, int64_t size) {
    tags.awaited[tags.epoch]++;
    return next_tag(tags.of_peer[peer][1], size);
}

void tags_note_arrival(int64_t tag) {
    tags.awaited[tag % EPOCHS]--;
}

epoch_set tags_busy_epochs(void) {
    epoch_set busy = 0;
    for (int e = 0; e < EPOCHS; e++)
        busy |= (epoch_set)(tags.awaited[e] > 0) << e;
    return busy;
}

/* With no number free, the present epoch goes on. */
void tags_begin_epoch(epoch_set busy) {
    if (~busy == 0)
        return;
    tags.epoch = lowest_bit(~busy);
    tags.turn++;
}
