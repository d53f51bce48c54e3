/* What is known of how long kernels take, in a form that is quick to look up for every task. The
 * figures come from StarPU's models, which are fed with a sample of the runs. */
#ifndef CLEAVE_SCHEDULER_PLACEMENT_TIMINGS_H
#define CLEAVE_SCHEDULER_PLACEMENT_TIMINGS_H

#include "scheduler/starpu/model.h"

#include <cleave/task.h>

#include <pthread.h>

#define UNNAMED_KERNEL "unnamed"

/* One kernel, for arguments of about one size. */
typedef struct kernel_timing kernel_timing;

typedef struct timing_table {
    machine *machine;
    kernel_timing *timings;
    pthread_mutex_t models_lock; /* held while files are read, which the runtime's is not */
    VECTOR(struct named_model {
        char symbol[MODEL_SYMBOL_SIZE];
        model *model;
    })
    models;
    model *links;
} timing_table;

/* These two read and write files, and are called without the runtime's lock. They also carry the
 * machine's link speeds from one run to the next. */
void timings_open(timing_table *table, machine *m);
void timings_close(timing_table *table);

/* NULL the first time. Then, unless the table is full, get the kernel's model and add it. */
kernel_timing *timings_find(const timing_table *table, const cleave_kernel *kernel, int64_t bytes);
bool timings_are_full(const timing_table *table);
/* Without the runtime's lock. It and timings_add give NULL without memory, and accept it. */
model *timings_load_model(timing_table *table, const cleave_kernel *kernel);
kernel_timing *timings_add(timing_table *table, const cleave_kernel *kernel, int64_t bytes,
                           model *its_model);

/* On the device, else on another of its kind, else 0. Accepts NULL. */
double timing_seconds(const kernel_timing *timing, const device *d);

typedef enum run_sampling {
    RUN_UNTIMED,
    RUN_TIMED,
    RUN_TIMED_COLD /* a GPU's first, which may include loading or compiling the kernel */
} run_sampling;

/* Counts a run, and says whether its time should go to timing_record. */
run_sampling timing_count_run(kernel_timing *timing, const device *d);
void timing_record(kernel_timing *timing, const device *d, run_sampling run, double seconds);

#endif
