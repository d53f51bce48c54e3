/* One end of a message, as both kinds of message take it, and the counting of it. */
#ifndef CLEAVE_RANKS_MESSAGE_END_H
#define CLEAVE_RANKS_MESSAGE_END_H

#include "ranks/cluster.h"
#include "scheduler/execute/submit.h"

typedef struct message_end {
    int peer;
    bool is_send;
    bool names_same_cells; /* as the other end, and of one array */
    uint64_t stamp;        /* the same at both ends, unless their programs differ */
    int64_t bytes, tag;
    const int *devices; /* for each piece, where the receiver would like it, or -1 */
} message_end;

static inline int64_t message_piece_bytes(const cleave_view *view) {
    return cleave_count(*view) * cleave_dtype_size(view->dtype);
}

/* Messages go ahead of kernels, so that the network works while those run. */
static inline submission message_submission(const cluster *c, const cleave_arg *args, int count) {
    return (submission){.traits.is_built_in = true,
                        .program_order = c->submissions,
                        .task = CLEAVE_TASK(.args = args, .arg_count = count, .on_host = true,
                                            .priority = INT32_MAX)};
}

typedef enum message_path {
    MESSAGE_EAGER,    /* small, and packed into one parcel on the host */
    MESSAGE_DIRECT,   /* straight from or to its instances, at this end */
    MESSAGE_STAGED,   /* in part or all by way of buffers */
    MESSAGE_BROADCAST /* by NCCL, from the sender to every GPU of the job */
} message_path;

typedef struct message_facts {
    int peer; /* -1 for the sender of a broadcast */
    bool is_send;
    message_path path;
    int64_t bytes, staged_bytes;
} message_facts;

/* With the lock: adds an end, whose values begin to travel, to the statistics and to a trace. The
 * task's arguments are the pieces, on the devices that they leave or reach. For a broadcast it has
 * one argument, around them all. */
void message_count(task *t, const message_facts *facts);

/* The receiver's failure when the stamps differ. The next agreement check says more. */
static inline cleave_status message_mismatch(void) {
    return FAIL(CLEAVE_ERR_INVALID, "the message that it expected has not come");
}

#endif
