/* A table of kernels by function, name and size, over a list of models by name. */
#include "scheduler/placement/timings.h"

#include "core/hash.h"
#include "device/link.h"

#include <ctype.h>
#include <stdio.h>

/* For a program that makes up a name for every task. */
#define MOST_TIMINGS 8192
#define MOST_MODELS 1024

/* StarPU calls ten samples calibrated. After those a sample costs a CPU two readings of the clock
 * and a GPU two more calls, so they become rare: on a GPU, the runs whose number is a power of two.
 */
#define CALIBRATION_RUNS 10
#define CPU_RUNS_PER_SAMPLE 64
#define GPU_SAMPLING_RESUMES 1024

#define FAR_OFF 2

/* The files have StarPU's format, but what a footprint means is Cleave's own. Its top byte is the
 * version of that meaning, so that entries of another version are never found. */
#define FOOTPRINT_VERSION ((uint32_t)1 << 24)

#define LINKS_SYMBOL "cleave-links"
#define LINK_SAMPLE_BYTES MIB

typedef struct timing_key {
    uint64_t cpu, cuda, name, size_class;
} timing_key;

struct kernel_timing {
    UT_hash_handle hh;
    timing_key key;
    model *model;
    int64_t bytes;
    struct {
        double seconds;
        uint64_t runs;
    } on[]; /* by the devices' places */
};

/* Four to each doubling, so that the times within a class are not outliers to one another. */
static uint64_t size_class(int64_t bytes) {
    int shift = 61 - __builtin_clzll((uint64_t)bytes | 4);
    return (uint64_t)(4 * shift) + (uint64_t)(bytes >> shift);
}

static timing_key key_of(const cleave_kernel *kernel, int64_t bytes) {
    timing_key key = {(uintptr_t)kernel->cpu, (uintptr_t)kernel->cuda, 0, size_class(bytes)};
    for (const char *c = kernel->name; *c; c++)
        key.name = key.name * 131 + (unsigned char)*c;
    return key;
}

kernel_timing *timings_find(const timing_table *table, const cleave_kernel *kernel, int64_t bytes) {
    timing_key key = key_of(kernel, bytes);
    kernel_timing *timing;
    HASH_FIND(hh, table->timings, &key, sizeof key, timing);
    return timing;
}

bool timings_are_full(const timing_table *table) {
    return HASH_COUNT(table->timings) >= MOST_TIMINGS;
}

/* Kernels without a name cannot be told apart in another run, so their models are not kept. */
static void name_model(const cleave_kernel *kernel, char symbol[MODEL_SYMBOL_SIZE]) {
    *symbol = '\0';
    if (strcmp(kernel->name, UNNAMED_KERNEL) != 0)
        snprintf(symbol, MODEL_SYMBOL_SIZE, "cleave_%s", kernel->name);
    for (char *c = symbol; *c; c++)
        *c = isascii(*c) && isalnum(*c) ? *c : '_';
}

static model *find_or_open_model(timing_table *table, struct named_model *wanted) {
    for (int64_t i = 0; *wanted->symbol && i < table->models.count; i++)
        if (strcmp(table->models.items[i].symbol, wanted->symbol) == 0)
            return table->models.items[i].model;
    if (table->models.count >= MOST_MODELS)
        *wanted->symbol = '\0';
    if (VECTOR_RESERVE(&table->models, 1) != CLEAVE_OK)
        return NULL;
    wanted->model = model_open(table->machine, wanted->symbol);
    if (wanted->model)
        table->models.items[table->models.count++] = *wanted;
    return wanted->model;
}

model *timings_load_model(timing_table *table, const cleave_kernel *kernel) {
    struct named_model wanted;
    name_model(kernel, wanted.symbol);
    pthread_mutex_lock(&table->models_lock);
    model *found = find_or_open_model(table, &wanted);
    pthread_mutex_unlock(&table->models_lock);
    return found;
}

static uint32_t footprint_of_size(const kernel_timing *timing) {
    return FOOTPRINT_VERSION + (uint32_t)timing->key.size_class;
}

static model_estimate look_up(const kernel_timing *timing, const device *d) {
    return model_look_up(timing->model, d, footprint_of_size(timing));
}

kernel_timing *timings_add(timing_table *table, const cleave_kernel *kernel, int64_t bytes,
                           model *its_model) {
    const machine *m = table->machine;
    kernel_timing *timing = timings_find(table, kernel, bytes);
    if (timing || !its_model)
        return timing;
    timing = calloc(1, sizeof *timing + (size_t)m->here_count * sizeof *timing->on);
    if (!timing)
        return NULL;
    timing->key = key_of(kernel, bytes);
    timing->model = its_model;
    timing->bytes = bytes;
    for (int place = 0; place < m->here_count; place++) {
        const device *d = m->here[place];
        model_estimate kept = look_up(timing, d);
        /* A GPU's only sample may be a cold one. */
        timing->on[d->place].seconds = kept.samples > device_is_gpu(d) ? kept.seconds : 0;
    }
    HASH_ADD(hh, table->timings, key, sizeof timing->key, timing);
    if (HASH_WAS_ADDED(timing))
        return timing;
    free(timing);
    return NULL;
}

double timing_seconds(const kernel_timing *timing, const device *d) {
    if (!timing || timing->on[d->place].seconds > 0)
        return timing ? timing->on[d->place].seconds : 0;
    /* The fastest, so that a device that has not been tried looks worth trying. */
    double seconds = 0;
    for (int i = 0; i < d->machine->here_count; i++) {
        double there = timing->on[i].seconds;
        if (d->machine->here[i]->kind == d->kind && there > 0 && (seconds == 0 || there < seconds))
            seconds = there;
    }
    return seconds;
}

run_sampling timing_count_run(kernel_timing *timing, const device *d) {
    uint64_t run = timing->on[d->place].runs++;
    if (device_is_gpu(d) && run == 0)
        return RUN_TIMED_COLD;
    bool is_due = device_is_gpu(d) ? run >= GPU_SAMPLING_RESUMES && (run & (run - 1)) == 0
                                   : run % CPU_RUNS_PER_SAMPLE == 0;
    return run <= CALIBRATION_RUNS || is_due ? RUN_TIMED : RUN_UNTIMED;
}

/* If an earlier run's figure was far off here, it may be so on a device that it would now keep from
 * ever being tried. */
static void forget_untried_devices(kernel_timing *timing, const machine *m) {
    for (int i = 0; i < m->here_count; i++)
        if (timing->on[i].runs == 0)
            timing->on[i].seconds = 0;
}

/* A cold time is only an upper bound. */
void timing_record(kernel_timing *timing, const device *d, run_sampling run, double seconds) {
    model_estimate known = look_up(timing, d);
    if (run == RUN_TIMED_COLD && known.samples > 0 && seconds > known.seconds)
        return;
    model_record(timing->model, d, footprint_of_size(timing), timing->bytes, seconds);
    if (run == RUN_TIMED_COLD)
        return;
    timing->on[d->place].seconds = look_up(timing, d).seconds;
    if (timing->on[d->place].seconds * FAR_OFF < known.seconds)
        forget_untried_devices(timing, d->machine);
}

/* In the links' model a copy is a kernel on its destination, and its source is the footprint. */
static uint32_t footprint_of_source(const device *from) {
    if (from->kind == CLEAVE_DEVICE_HOST)
        return FOOTPRINT_VERSION;
    int source = device_is_gpu(from) ? 0x100 + from->ordinal : 0x200 + from->place;
    return FOOTPRINT_VERSION + (uint32_t)source;
}

static void restore_link(model *links, device *to, const device *from) {
    model_estimate kept = model_look_up(links, to, footprint_of_source(from));
    if (kept.seconds > 0)
        link_assume(to, from, LINK_SAMPLE_BYTES / kept.seconds);
}

static void keep_link(model *links, device *to, const device *from) {
    double speed = link_measured_speed(to, from);
    if (speed > 0)
        model_record(links, to, footprint_of_source(from), LINK_SAMPLE_BYTES,
                     LINK_SAMPLE_BYTES / speed);
}

static void for_each_link(const timing_table *table,
                          void (*visit)(model *, device *, const device *)) {
    const machine *m = table->machine;
    for (int to = 0; table->links && to < m->here_count; to++)
        for (int from = 0; from < m->here_count; from++)
            visit(table->links, m->here[to], m->here[from]);
}

void timings_open(timing_table *table, machine *m) {
    *table = (timing_table){.machine = m, .models_lock = PTHREAD_MUTEX_INITIALIZER};
    table->links = m->here_count > 1 ? model_open(m, LINKS_SYMBOL) : NULL;
    for_each_link(table, restore_link);
}

void timings_close(timing_table *table) {
    kernel_timing *timing = table->timings;
    HASH_CLEAR(hh, table->timings);
    while (timing) {
        kernel_timing *next = timing->hh.next;
        free(timing);
        timing = next;
    }
    /* StarPU looks for each in a list that starts with the newest. */
    for (int64_t i = table->models.count - 1; i >= 0; i--)
        model_close(table->models.items[i].model);
    for_each_link(table, keep_link);
    if (table->links)
        model_close(table->links);
    VECTOR_FREE(&table->models);
    pthread_mutex_destroy(&table->models_lock);
}
