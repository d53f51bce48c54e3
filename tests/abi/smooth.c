#include <cleave/cleave.h>
#include <stdio.h>

cleave_status smooth_cuda(const cleave_call *call) __attribute__((weak)); /* NULL if not linked */

static cleave_status smooth_cpu(const cleave_call *call) {
    double *out = call->args[0].data, *left = call->args[1].data, *right = call->args[2].data;
    for (int64_t i = 0; i < call->args[0].count; i++)
        out[i] = (left[i] + right[i]) / 2;
    return CLEAVE_OK;
}

static cleave_status run(cleave_runtime *rt, int64_t n) {
    const cleave_kernel smooth = CLEAVE_KERNEL(.cpu = smooth_cpu, .cuda = smooth_cuda);
    cleave_array_spec spec = CLEAVE_ARRAY(.dtype = CLEAVE_FLOAT64, CLEAVE_SHAPE(n));
    cleave_view u, v; /* each is split evenly over the devices */
    const cleave_buffer *host;
    CLEAVE_TRY(cleave_array_create(rt, &spec, &u));
    CLEAVE_TRY(cleave_array_create(rt, &spec, &v));

    CLEAVE_TRY(cleave_acquire(u, CLEAVE_OUT, &host));
    for (int64_t i = 0; i < n; i++)
        CLEAVE_AT(double, *host, i) = (double)(i * i);
    cleave_release(host);

    /* v[1:-1] = (u[:-2] + u[2:]) / 2, as one task for each partition of v */
    cleave_arg args[] = {cleave_out(cleave_index(v, "1:-1")), cleave_in(cleave_index(u, ":-2")),
                         cleave_in(cleave_index(u, "2:"))};
    cleave_task task = CLEAVE_TASK(.kernel = &smooth, .args = args, .arg_count = 3);
    CLEAVE_TRY(cleave_launch(rt, &task, NULL));

    CLEAVE_TRY(cleave_acquire(cleave_rows(v, 499, 501), CLEAVE_IN, &host)); /* waits for them */
    printf("%g %g\n", CLEAVE_AT(double, *host, 0), CLEAVE_AT(double, *host, 1));
    cleave_release(host);
    return CLEAVE_OK;
}

int main(void) {
    cleave_runtime *rt = NULL; /* on every GPU, else the host, or as $CLEAVE_DEVICES says */
    cleave_status status = cleave_runtime_create(NULL, &rt);
    status = status == CLEAVE_OK ? run(rt, 1000) : status;
    if (status != CLEAVE_OK)
        fprintf(stderr, "%s\n", cleave_error_message());
    return cleave_runtime_destroy(rt) != CLEAVE_OK || status != CLEAVE_OK;
}
