/* Host access, manual transfers, assignment and the lives of arrays. */
#include "tests/model/model.h"

#include <stdlib.h>
#include <string.h>

MODEL_STEP(read_on_host, 10) {
    model_check(m, model_view(m));
}

MODEL_STEP(write_on_host, 4) {
    model_write_random(m, model_view(m));
}

/* A task that is submitted while the view is held must see what the host does to it afterwards. */
MODEL_STEP(update_on_host_around_a_task, 3) {
    cleave_view view = model_view(m), copy = {0};
    const cleave_buffer *held;
    OK(cleave_acquire(view, CLEAVE_INOUT, &held));
    OK(cleave_copy(&copy, view, NULL));
    cleave_buffer expected = model_buffer(m, view);
    for (int64_t i = 0; i < held->count; i++) {
        ++*(uint8_t *)cleave_element(held, i);
        ++*(uint8_t *)cleave_element(&expected, i);
    }
    cleave_release(held);
    char *values = model_load(m, view);
    check_bytes(copy, values, (size_t)(expected.count * expected.item_size), __FILE__, __LINE__);
    free(values);
    OK(cleave_array_destroy(copy));
}

MODEL_STEP(destroy_in_use_and_replace, 3) {
    model_array *array = &m->arrays[random_between(&m->random, 0, MODEL_ARRAYS - 1)];
    model_destroy(array);
    model_create(m, array);
}

MODEL_STEP(move_by_hand, 10) {
    cleave_view view = model_view(m);
    const int device = model_device(m);
    const cleave_devices devices = CLEAVE_ON(device);
    const cleave_device_range rest = {(int)max64(device, 0),
                                      m->device_count - (int)max64(device, 0)};
    int64_t kind = random_between(&m->random, 0, 4);
    const cleave_options *options = MODEL_OPTIONS(m);
    if (device % 3 == 1 && (kind == 1 || kind == 4)) {
        (void)model_accepted(m, kind == 1 ? cleave_replicate_on_range(view, rest, options)
                                          : cleave_evict_from_range(view, rest, options));
        return;
    }
    (void)model_accepted(m, kind == 0   ? cleave_replicate(view, 0, options)
                            : kind == 1 ? cleave_replicate(view, devices | 1, options)
                            : kind == 2 ? cleave_update_device(view, options)
                            : kind == 3 ? cleave_update_host(view, options)
                                        : cleave_evict(view, devices, options));
}

MODEL_STEP(assign, 10) {
    cleave_view to = model_view(m), from = model_view(m);
    for (int tries = 0; !cleave_dtype_equal(to.dtype, from.dtype) || !model_fit(m, &from, &to);
         from = model_view(m))
        if (++tries == 20)
            return;
    if (from.ndim > 0 && from.shape[0] > 0 && random_one_in(&m->random, 4))
        from = cleave_rows(from, 0, 1);
    OK(cleave_assign(to, from, MODEL_OPTIONS(m)));
    char *values = model_load(m, cleave_broadcast(from, to.ndim, to.shape));
    model_store(m, to, values);
    free(values);
}

MODEL_STEP(fill, 3) {
    cleave_view view = model_view(m);
    cleave_buffer b = model_buffer(m, view);
    char value[32] = {0};
    bool zeros = random_one_in(&m->random, 3);
    random_fill(&m->random, value, zeros ? 0 : sizeof value);
    OK(cleave_fill(view, zeros ? NULL : value, (size_t)b.item_size, MODEL_OPTIONS(m)));
    for (int64_t i = 0; i < b.count; i++)
        memcpy(cleave_element(&b, i), value, (size_t)b.item_size);
}

MODEL_STEP(wait_for_a_stream, 1) {
    cleave_stream *stream = m->streams[random_between(&m->random, 0, MODEL_STREAMS - 1)];
    OK(random_one_in(&m->random, 2) ? cleave_stream_wait(stream) : cleave_stream_flush(stream));
}
