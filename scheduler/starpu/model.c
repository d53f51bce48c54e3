/* StarPU keeps the histories, fed with tasks of the model's codelet that are never submitted: the
 * time that a worker spends on a task is not that of its kernel on a GPU. The host and the GPUs
 * share one StarPU model, as cpu0 and cudaN. Each emulated device is the cpu0 of one of its own. */
#include "scheduler/starpu/model.h"

#include "device/phantom.h"
#include "scheduler/starpu/model_file.h"

#include <string.h>

/* StarPU's own bound on a sample's ratio to the mean. */
#define OUTLIER_RATIO 1.5
/* This many outliers in a row mean that the kernel or the machine has changed. */
#define OUTLIERS_TO_START_AFRESH 3

typedef struct starpu_perfmodel_history_entry history_entry;

typedef struct history {
    struct starpu_perfmodel perfmodel;
    struct starpu_codelet codelet;
    char symbol[MODEL_SYMBOL_SIZE + 16];
    bool has_changed;
} history;

struct model {
    const machine *machine;
    bool is_kept;
    int count;
    uint8_t history_of[MOST_PLACES];
    history histories[];
};

typedef struct sample {
    uint32_t footprint;
    size_t bytes;
} sample;

static uint32_t footprint_of(struct starpu_task *task) {
    return ((const sample *)task->cl_arg)->footprint;
}

static size_t bytes_of(struct starpu_task *task, unsigned implementation) {
    (void)implementation;
    return ((const sample *)task->cl_arg)->bytes;
}

static struct starpu_perfmodel_device describe(const device *d) {
    return device_is_gpu(d) ? (struct starpu_perfmodel_device){STARPU_CUDA_WORKER, d->ordinal, 1}
                            : (struct starpu_perfmodel_device){STARPU_CPU_WORKER, 0, 1};
}

static struct starpu_perfmodel_history_list *entries_on(model *self, const device *d) {
    struct starpu_perfmodel_device described = describe(d);
    const struct starpu_perfmodel_per_arch *on_device =
        starpu_perfmodel_get_model_per_arch(&self->histories[self->history_of[d->place]].perfmodel,
                                            &(struct starpu_perfmodel_arch){1, &described}, 0);
    return on_device ? on_device->list : NULL;
}

static history_entry *find_entry(model *self, const device *d, uint32_t footprint) {
    for (struct starpu_perfmodel_history_list *l = entries_on(self, d); l; l = l->next)
        if (l->entry->footprint == footprint)
            return l->entry;
    return NULL;
}

static void update_history(model *self, const device *d, sample what, double microseconds) {
    history *h = &self->histories[self->history_of[d->place]];
    struct starpu_perfmodel_device described = describe(d);
    struct starpu_task task;
    starpu_task_init(&task);
    task.cl = &h->codelet;
    task.cl_arg = &what;
    starpu_perfmodel_update_history(
        &h->perfmodel, &task, &(struct starpu_perfmodel_arch){1, &described}, 0, 0, microseconds);
    starpu_task_clean(&task);
}

/* StarPU makes an empty entry of a footprint's first sample. */
static history_entry *make_entry(model *self, const device *d, sample what) {
    if (!find_entry(self, d, what.footprint))
        update_history(self, d, what, 1);
    return find_entry(self, d, what.footprint);
}

model_estimate model_look_up(model *self, const device *d, uint32_t footprint) {
    const history_entry *entry = find_entry(self, d, footprint);
    return entry ? (model_estimate){entry->mean * 1e-6, entry->nsample} : (model_estimate){0};
}

/* StarPU would print a warning at too many outliers, and would need as many as it has samples. So
 * they are counted here. A descheduled thread or a cold cache only ever makes a sample slower. */
void model_record(model *self, const device *d, uint32_t footprint, int64_t bytes, double seconds) {
    sample what = {footprint, (size_t)bytes};
    history_entry *entry = make_entry(self, d, what);
    double microseconds = seconds * 1e6;
    bool is_slow = microseconds > entry->mean * OUTLIER_RATIO;
    bool is_fast = microseconds < entry->mean / OUTLIER_RATIO;
    if (entry->nsample > 0 && (is_slow || is_fast)) {
        entry->nerror++;
        if (entry->nerror < OUTLIERS_TO_START_AFRESH && (is_slow || entry->nerror < entry->nsample))
            return;
        *entry = (history_entry){.footprint = footprint, .size = what.bytes};
    }
    entry->nerror = 0;
    update_history(self, d, what, microseconds);
    self->histories[self->history_of[d->place]].has_changed = true;
}

static bool is_row_of(const model *self, const history *h, const device *d, const model_row *row) {
    return h == &self->histories[self->history_of[d->place]] &&
           describe(d).type == row->device.type && describe(d).devid == row->device.devid;
}

static void load(model *self, const history *h) {
    const machine *m = self->machine;
    model_rows rows = {0};
    model_file_read(h->symbol, m->phantom ? m->phantom->models_from : NULL, &rows);
    for (const model_row *row = rows.items; row < rows.items + rows.count; row++)
        for (device *const *d = m->here; d < m->here + m->here_count; d++)
            if (is_row_of(self, h, *d, row))
                *make_entry(self, *d, (sample){row->entry.footprint, row->entry.size}) = row->entry;
    VECTOR_FREE(&rows);
}

static void put_row(const model *self, const history *h, const device *d,
                    const history_entry *entry, model_rows *rows) {
    for (model_row *row = rows->items; row < rows->items + rows->count; row++) {
        if (is_row_of(self, h, d, row) && row->entry.footprint == entry->footprint) {
            row->entry = *entry;
            return;
        }
    }
    (void)VECTOR_PUSH(rows, ((model_row){describe(d), *entry}));
}

/* The file is read again, to keep the rows of other devices and those that others have added. */
static void save(model *self, const history *h) {
    const machine *m = self->machine;
    model_rows rows = {0};
    model_file_read(h->symbol, NULL, &rows);
    for (int place = 0; place < m->here_count; place++) {
        const device *d = m->here[place];
        if (h != &self->histories[self->history_of[d->place]])
            continue;
        for (struct starpu_perfmodel_history_list *l = entries_on(self, d); l; l = l->next)
            put_row(self, h, d, l->entry, &rows);
    }
    model_file_write(h->symbol, &rows);
    VECTOR_FREE(&rows);
}

/* It is marked as loaded, or StarPU would read the file itself. */
static void open_history(model *self, const char *symbol, int number) {
    history *h = &self->histories[number];
    if (number == 0)
        snprintf(h->symbol, sizeof h->symbol, "%s", symbol);
    else
        snprintf(h->symbol, sizeof h->symbol, "%s-emu%d", symbol, number - 1);
    h->perfmodel = (struct starpu_perfmodel){.type = STARPU_HISTORY_BASED,
                                             .symbol = h->symbol,
                                             .footprint = footprint_of,
                                             .size_base = bytes_of};
    h->codelet = (struct starpu_codelet){.name = h->symbol, .model = &h->perfmodel};
    starpu_perfmodel_init(&h->perfmodel);
    h->perfmodel.is_loaded = 1;
    if (self->is_kept)
        load(self, h);
}

model *model_open(const machine *m, const char *symbol) {
    model shape = {.machine = m, .is_kept = *symbol != '\0', .count = 1};
    for (int place = 0; place < m->here_count; place++) {
        const device *d = m->here[place];
        /* StarPU overruns a model's tables for a device that it learns of after making them. */
        struct starpu_perfmodel_device described = describe(d);
        starpu_perfmodel_arch_comb_add(1, &described);
        if (d->kind == CLEAVE_DEVICE_EMU)
            shape.history_of[d->place] = (uint8_t)shape.count++;
    }
    model *self = calloc(1, sizeof *self + (size_t)shape.count * sizeof(history));
    if (!self)
        return NULL;
    *self = shape;
    for (int i = 0; i < self->count; i++)
        open_history(self, symbol, i);
    return self;
}

/* StarPU would write a model that it still has when it shuts down, and frees one's symbol. */
void model_close(model *self) {
    for (int i = self->count - 1; i >= 0; i--) {
        history *h = &self->histories[i];
        if (self->is_kept && h->has_changed)
            save(self, h);
        h->perfmodel.symbol = NULL;
        starpu_perfmodel_unload_model(&h->perfmodel);
    }
    free(self);
}
