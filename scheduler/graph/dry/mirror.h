/* The other ranks of a dry run are taken to behave as this one does. So a message comes in when its
 * mirror image goes out: the send that has the same place, among those of about the same size, in
 * the same call of the program. All need the lock. */
#ifndef CLEAVE_SCHEDULER_GRAPH_DRY_MIRROR_H
#define CLEAVE_SCHEDULER_GRAPH_DRY_MIRROR_H

#include "scheduler/graph/dry/state.h"

/* On the thread that has submitted the task. */
void mirror_note_submission(dry_log *log, step_number submission);

/* For `step`, see logged_message. */
void mirror_note_message(dry_log *log, step_number submission, step_number step, bool is_send,
                         int64_t bytes);

/* Orders each receive that has a mirror image behind it, and forgets the messages. */
void mirror_messages(dry_log *log);

#endif
