/* Views go out to a .npy file and come back. */
#include "tests/model/model.h"

#include <cleave/npy.h>

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

MODEL_STEP(save_and_load, 2) {
    cleave_view view = model_view(m), loaded;
    char path[64];
    int fd = memfd_create("model.npy", 0);
    if (cleave_rank_count(m->runtime) == 1)
        snprintf(path, sizeof path, "/dev/fd/%d", fd);
    else /* The ranks need one file, and have one launcher. */
        snprintf(path, sizeof path, "model-%d.npy", (int)getppid());
    OK(cleave_npy_save(path, view));

    cleave_share shares[MODEL_MOST_SHARES];
    cleave_layout layout = model_layout(m, view.ndim, view.shape, shares);
    OK(cleave_npy_load(m->runtime, path,
                       &CLEAVE_ARRAY(.layout = layout, .padding = random_one_in(&m->random, 4)),
                       &loaded));
    close(fd);
    if (cleave_rank(m->runtime) == 1)
        assert_int_equal(unlink(path), 0);
    assert_true(cleave_dtype_equal(loaded.dtype, view.dtype));
    assert_int_equal(loaded.ndim, view.ndim);
    assert_memory_equal(loaded.shape, view.shape, (size_t)view.ndim * sizeof *view.shape);
    char *values = model_load(m, view);
    check_bytes(loaded, values, (size_t)(cleave_count(view) * cleave_dtype_size(view.dtype)),
                __FILE__, __LINE__);
    free(values);
    OK(cleave_array_destroy(loaded));
}
