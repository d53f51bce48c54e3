/* Writing a view as a .npy file. */
#include "core/file.h"
#include "interop/npy/file_parts.h"
#include "interop/npy/header.h"
#include "interop/npy/output.h"
#include "scheduler/graph/dry_run.h"

#include <cleave/ranks.h>
#include <cleave/transfer.h>

#include <string.h>

/* The values come first, so that not even a pipe sees the header of a failed result. */
static cleave_status write_alone(const npy_output *out) {
    const cleave_buffer *buffer = NULL;
    cleave_status status = cleave_acquire(out->values, CLEAVE_IN, &buffer);
    if (status == CLEAVE_OK)
        status = npy_write_all(out, buffer);
    cleave_release(buffer);
    return status;
}

/* The values go as far as they would, but a file of zeros must not pass for the result. */
static cleave_status write_nothing(cleave_runtime *rt, const npy_output *out) {
    file_withhold(out->file);
    dry_run_assume(rt, "Writing a .npy file takes no time, and none is written.");
    if (cleave_rank_count(rt) > 1)
        return file_parts_move(out->values, CLEAVE_IN, NULL, NULL);
    cleave_future *done;
    CLEAVE_TRY(cleave_update_host(out->values, &CLEAVE_OPTIONS(.done = &done)));
    cleave_status status = cleave_future_wait(done);
    cleave_future_release(done);
    return status;
}

cleave_status cleave_npy_write(cleave_file *file, cleave_view view) {
    CLEAVE_TRY(cleave_view_check(view));
    /* Like NumPy, this keeps Fortran order where it saves a transpose. */
    cleave_view reversed = cleave_transpose(view, NULL);
    cleave_array_spec spec = CLEAVE_ARRAY(.dtype = view.dtype, .ndim = view.ndim,
                                          .fortran_order = !cleave_is_contiguous(view) &&
                                                           cleave_is_contiguous(reversed));
    memcpy(spec.shape, view.shape, sizeof spec.shape);
    npy_output out = {.file = file, .values = spec.fortran_order ? reversed : view};
    CLEAVE_TRY(npy_header_format(&spec, &out.header, &out.header_size));
    cleave_runtime *rt = cleave_runtime_of(view);
    cleave_status status = rt->dry_run                 ? write_nothing(rt, &out)
                           : cleave_rank_count(rt) > 1 ? npy_write_across_ranks(rt, &out)
                                                       : write_alone(&out);
    free(out.header);
    return status;
}

cleave_status cleave_npy_save(const char *path, cleave_view view) {
    CLEAVE_TRY(cleave_view_check(view));
    cleave_runtime *rt = cleave_runtime_of(view);
    cleave_file *file = NULL;
    cleave_status status =
        cleave_agree(rt, cleave_rank(rt) == 0 ? cleave_file_begin(path, &file) : CLEAVE_OK);
    if (status == CLEAVE_OK)
        status = cleave_npy_write(file, view);
    return cleave_agree(rt, cleave_file_end(file, status));
}
