/* Users' tasks. */
#include "ops/base/operation.h"
#include "tests/model/model.h"
#include "tests/support/kernels.h"

typedef struct mix_task {
    mix_params params;
    cleave_arg args[1 + MIX_MAX_INPUTS];
    int count;
} mix_task;

/* Inputs come from `within` if it is given, and never overlap the output unless they are it. */
static mix_task random_mix(model *m, cleave_view out, const cleave_view *within) {
    static const cleave_mode modes[] = {CLEAVE_OUT, CLEAVE_INOUT, CLEAVE_COMMUTE};
    /* Adding to a whole record would carry from field to field, and commute with nothing. */
    bool is_record = cleave_dtype_kind(out.dtype) == CLEAVE_KIND_RECORD;
    int64_t mode = random_between(&m->random, MIX_REPLACE, is_record ? MIX_UPDATE : MIX_ADD);
    mix_task t = {{random_bits(&m->random), (unsigned)mode}, {{out, modes[mode]}}, 1};
    for (int64_t tries = random_between(&m->random, 0, MIX_MAX_INPUTS); tries > 0; tries--) {
        cleave_view in = within ? model_subview(m, *within) : model_view(m);
        if (!views_overlap(&in, &out))
            t.args[t.count++] = cleave_in(in);
        else if (mode != MIX_ADD && random_one_in(&m->random, 3))
            t.args[t.count++] = cleave_in(out);
    }
    return t;
}

static void apply_mix(model *m, const mix_task *t) {
    mix_buffers b = {.out = model_buffer(m, t->args[0].view), .input_count = t->count - 1};
    for (int i = 1; i < t->count; i++)
        b.inputs[i - 1] = model_buffer(m, t->args[i].view);
    for (int64_t i = 0; i < b.out.count; i++)
        mix_element(&b, t->params, i);
}

static cleave_task describe(const mix_task *t) {
    return CLEAVE_TASK(.kernel = &mix_kernel, .args = t->args, .arg_count = t->count,
                       CLEAVE_PARAMS(t->params));
}

MODEL_STEP(task, 40) {
    mix_task t = random_mix(m, model_view(m), NULL);
    cleave_task description = describe(&t);
    description.stream = model_stream(m);
    const int device = description.stream ? -1 : model_device(m);
    description.devices = CLEAVE_ON(device);
    if (!description.devices)
        description.device_range = on_device(device);
    description.on_host = random_one_in(&m->random, 12);
    description.priority = (int)random_between(&m->random, -1, 1);
    cleave_future *done;
    if (!model_accepted(m, cleave_submit(m->runtime, &description, &done)))
        return;
    apply_mix(m, &t);
    if (random_one_in(&m->random, 15))
        OK(cleave_future_wait(done));
    cleave_future_release(done);
}

static bool is_gpu(const model *m, int device) {
    cleave_device_info info = {.size = sizeof info};
    OK(cleave_device_describe(m->runtime, device, &info));
    return info.kind == CLEAVE_DEVICE_CUDA;
}

/* The kernel runs on the output's device, and the other devices only have to be kept in step. */
MODEL_STEP(task_over_several_devices, 3) {
    cleave_view out = model_view(m), bystander = model_view(m);
    const int first = model_device(m), second = model_device(m);
    if (first < 0 || second < 0 || is_gpu(m, first) != is_gpu(m, second) ||
        views_overlap(&out, &bystander))
        return;
    if (rank_of(m->runtime, first) != rank_of(m->runtime, second))
        return;
    (void)model_accepted(
        m, cleave_submit(m->runtime,
                         &CLEAVE_TASK(.kernel = &idle_kernel,
                                      CLEAVE_ARGS(cleave_on(first, cleave_inout(out)),
                                                  cleave_on(second, cleave_inout(bystander)))),
                         NULL));
}

MODEL_STEP(launch_with_halo_and_shared_input, 6) {
    cleave_view out = model_view(m), in = model_view(m), shared = model_view(m);
    if (!model_fit(m, &in, &out) || views_overlap(&in, &out) || views_overlap(&shared, &out) ||
        model_skips(m, true))
        return;
    int64_t halo = random_between(&m->random, 0, 2);
    mix_task t = {
        {random_bits(&m->random), MIX_UPDATE},
        {cleave_inout(out), cleave_halo(cleave_in(in), halo), cleave_shared(cleave_in(shared))},
        3};
    cleave_task description = describe(&t);
    description.stream = model_stream(m);
    OK(cleave_launch(m->runtime, &description, NULL));
    for (cleave_part part = {0}; cleave_next_part(out, &part);) {
        t.args[0].view = part.view;
        t.args[1].view = in;
        for (int d = 0; d < out.ndim; d++)
            t.args[1].view = cleave_range(t.args[1].view, d, max64(part.begin[d] - halo, 0),
                                          min64(part.end[d] + halo, out.shape[d]));
        apply_mix(m, &t);
    }
}

#define MOST_CHILDREN 4

typedef struct family {
    cleave_view territory;
    mix_task children[MOST_CHILDREN];
    int count, generations;
} family;

static const cleave_kernel parent_kernel;

static cleave_status submit_parent(const family *f) {
    return cleave_submit(cleave_runtime_of(f->territory),
                         &CLEAVE_TASK(.kernel = &parent_kernel, CLEAVE_PARAMS(*f),
                                      CLEAVE_ARGS(cleave_for_children(cleave_inout(f->territory)))),
                         NULL);
}

/* Submits the last child itself, and leaves the earlier ones to a further generation. */
static cleave_status have_children(const cleave_call *call) {
    family f = *(const family *)call->params;
    int delegated = f.generations-- > 1 ? f.count - 1 : 0, count = f.count;
    f.count = delegated;
    if (delegated > 0)
        CLEAVE_TRY(submit_parent(&f));
    for (int i = delegated; i < count; i++) {
        cleave_task description = describe(&f.children[i]);
        CLEAVE_TRY(cleave_submit(call->runtime, &description, NULL));
    }
    return CLEAVE_OK;
}

static const cleave_kernel parent_kernel =
    CLEAVE_KERNEL(.name = "parent", .cpu = have_children, .cuda = have_children);

MODEL_STEP(child_tasks, 5) {
    family f = {.territory = m->arrays[random_between(&m->random, 0, MODEL_ARRAYS - 1)].whole};
    f.generations = (int)random_between(&m->random, 1, 3);
    int64_t bytes = cleave_count(f.territory) * cleave_dtype_size(f.territory.dtype);
    if (model_skips(m, bytes * (1 + MIX_MAX_INPUTS) > m->budget))
        return;
    for (int64_t count = random_between(&m->random, 1, MOST_CHILDREN); f.count < count; f.count++) {
        f.children[f.count] = random_mix(m, model_subview(m, f.territory), &f.territory);
        apply_mix(m, &f.children[f.count]);
    }
    OK(submit_parent(&f));
}
