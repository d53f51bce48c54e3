/* Replay: a loop body is recorded once, and then runs again without being submitted, analysed or
 * placed. Its small tasks share workers' turns, and every kernel is still called.
 *
 * A replay equals submitting the same tasks again, with the parameters that they had, whatever has
 * happened to the data meanwhile. Only cleave_iterate is for kernels too. */
#ifndef CLEAVE_REPLAY_H
#define CLEAVE_REPLAY_H

#include <cleave/task.h>

/* The tasks of one pass of a loop. */
typedef struct cleave_recording cleave_recording;

/* Submits one pass of a loop: tasks, launches, operations and transfers. It must end the groups
 * that it opens. Whatever would wait for a task fails there with CLEAVE_ERR_UNSUPPORTED. */
typedef cleave_status (*cleave_loop_body)(void *context);

/* Calls `body` on this thread. Its tasks run as usual, and are also kept in a recording for the
 * caller to destroy. If `body` fails, that is returned, and the tasks that it submitted still run.
 * The recording keeps its arrays in memory, those that operations made for themselves too. */
CLEAVE_API cleave_status cleave_record(cleave_runtime *runtime, cleave_loop_body body,
                                       void *context, cleave_recording **recording);

/* Submits `times` passes, after the recorded pass and earlier replays, as a use of the whole of
 * each array. It blocks and fails as cleave_submit does, and waits to check the offsets of a ragged
 * launch if they were written. It is refused if those cut elsewhere, or an array was destroyed. The
 * body's streams and futures order only its own tasks: `options` ties the replay to other work.
 * Across ranks it submits each pass itself, and blocks wherever the body's calls would. */
CLEAVE_API cleave_status cleave_replay(cleave_recording *recording, int64_t times,
                                       const cleave_options *options);

/* Destroys a recording. Replays that have been submitted go on, and later ones are
 * CLEAVE_ERR_INVALID. Accepts NULL, and one that has been destroyed. The runtime destroys those
 * that remain. */
CLEAVE_API void cleave_recording_destroy(cleave_recording *recording);

/* Submits `times` passes of a body that could be recorded, and that submits the same tasks in each.
 * It records the first and replays the rest, and blocks and fails as those calls do. Where nothing
 * can be recorded, as in a kernel or in a recorded body, it calls `body` for each. */
CLEAVE_API cleave_status cleave_iterate(cleave_runtime *runtime, cleave_loop_body body,
                                        void *context, int64_t times);

#endif
