/* Chooses where an export goes, and makes the copies that it needs. */
#include "interop/base/outgoing.h"

#include "core/device_range.h"
#include "core/options.h"
#include "core/view.h"
#include "ops/copy/copy.h"

#include <cleave/copy.h>

cleave_status outgoing_visit(section *s, const cleave_view *leader, const section_use *uses,
                             int count, const cleave_export_options *given, cleave_part *slab) {
    cleave_export_options options;
    CLEAVE_TRY(view_check(leader));
    CLEAVE_TRY(options_read(&options, sizeof options, given, "cleave_export_options"));
    cleave_runtime *rt = cleave_runtime_of(*leader);
    if (runtime_spans_ranks(rt) && !options.slab)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "a whole view cannot be exported across ranks; with "
                                            "the option .slab each rank exports its own part");
    const section_plan plan = {"exporting a view", .leader = leader, .uses = uses,
                               .use_count = count};
    return slab_visit_begin(s, rt, &plan, slab);
}

cleave_status outgoing_begin(outgoing *out, const cleave_view *view,
                             const cleave_export_options *given) {
    cleave_export_options options;
    CLEAVE_TRY(view_check(view));
    CLEAVE_TRY(options_read(&options, sizeof options, given, "cleave_export_options"));
    cleave_runtime *rt = cleave_runtime_of(*view);
    CLEAVE_TRY(runtime_check_devices(rt, options.device, options.device_range));
    device_set named = device_set_named(options.device, options.device_range, runtime_scope(rt));
    if (named.count + options.on_host > 1)
        return FAIL(CLEAVE_ERR_INVALID, "an export lies in one memory, but several were named");
    int chosen = named.count > 0 ? named.first : cleave_home_device(*view);
    bool is_in_reach = range_has(runtime_scope(rt), chosen);
    if (named.count > 0 && !is_in_reach)
        return FAIL(CLEAVE_ERR_INVALID,
                    "a slab cannot be exported on device %d, which is another rank's", chosen);
    *out = (outgoing){.runtime = rt,
                      .device = options.on_host ? EXPORT_ON_HOST
                                : is_in_reach   ? chosen
                                                : runtime_scope(rt).first,
                      .is_device_given = options.on_host || named.count > 0,
                      .must_copy = options.copy,
                      .no_negative_strides = options.no_negative_strides != 0};
    return CLEAVE_OK;
}

cleave_status outgoing_end(outgoing *out, cleave_status status) {
    for (int64_t i = 0; i < out->temporaries.count; i++)
        (void)cleave_array_destroy((cleave_view){.array = out->temporaries.items[i]});
    VECTOR_FREE(&out->temporaries);
    return status;
}

bool outgoing_is_on_gpu(const outgoing *out) {
    return out->device != EXPORT_ON_HOST &&
           device_is_gpu(&out->runtime->machine.devices[out->device]);
}

cleave_status outgoing_temporary(outgoing *out, const cleave_dtype *dtype, int ndim,
                                 const int64_t *shape, cleave_view *array) {
    cleave_array_spec spec = CLEAVE_ARRAY(.name = "export", .dtype = dtype, .ndim = ndim);
    memcpy(spec.shape, shape, (size_t)ndim * sizeof *shape);
    if (out->device != EXPORT_ON_HOST)
        spec.device_range = on_device(out->device);
    CLEAVE_TRY(VECTOR_RESERVE(&out->temporaries, 1));
    CLEAVE_TRY(cleave_array_create(out->runtime, &spec, array));
    out->temporaries.items[out->temporaries.count++] = array->array;
    return CLEAVE_OK;
}

cleave_status outgoing_copy(outgoing *out, cleave_view *view) {
    cleave_view source = *view;
    CLEAVE_TRY(outgoing_temporary(out, source.dtype, source.ndim, source.shape, view));
    return assign_for_library(*view, source, NULL);
}
