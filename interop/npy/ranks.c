/* Writing a .npy file across ranks. Rank 0 owns the file, and lets the others write into it. */
#include "core/file.h"
#include "core/file_limit.h"
#include "interop/npy/file_parts.h"
#include "interop/npy/output.h"
#include "ranks/agreement.h"
#include "ranks/cluster.h"
#include "runtime/dispatch.h"

#include <cleave/ranks.h>

#include <errno.h>
#include <unistd.h>

/* The file keeps a failure to write, so the task need not. */
static cleave_status write_collected(const cleave_call *call) {
    cleave_status status = npy_write_all(call->params, &call->args[0]);
    return status == CLEAVE_ERR_IO ? CLEAVE_OK : status;
}

/* For a pipe, or a file that some rank cannot reach. */
static cleave_status write_through_first_rank(cleave_runtime *rt, const npy_output *out) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "write file", .cpu = write_collected);
    cleave_future *written;
    CLEAVE_TRY(
        dispatch_submit(rt,
                        &(submission){.waiter = "writing a file",
                                      .traits.is_built_in = true,
                                      .task = CLEAVE_TASK(.kernel = &kernel, .on_host = true,
                                                          .home = CLEAVE_ON(0), CLEAVE_PARAMS(*out),
                                                          CLEAVE_ARGS(cleave_in(out->values)))},
                        &written));
    cleave_status status = cleave_future_wait(written);
    cleave_future_release(written);
    if (status == CLEAVE_OK && cleave_rank(rt) == 0)
        status = cleave_file_write(out->file, NULL, 0);
    return cleave_agree(rt, status);
}

typedef struct shared_output {
    int fd;
    int64_t first_byte, item_size;
    atomic_int error;
} shared_output;

static cleave_status write_run(void *context, int64_t first, int64_t count, void *values) {
    shared_output *to = context;
    int64_t position = to->first_byte + first * to->item_size, size = count * to->item_size;
    bool has_muted = file_limit_mute();
    for (int64_t done = 0; done < size && !to->error;) {
        ssize_t written =
            pwrite(to->fd, (char *)values + done, (size_t)(size - done), position + done);
        if (written > 0)
            done += written;
        else if (written == 0 || errno != EINTR)
            to->error = written == 0 ? ENOSPC : errno;
    }
    file_limit_unmute(has_muted);
    return CLEAVE_OK;
}

/* The highest of the ranks' values. */
static cleave_status highest(const cluster *c, int *value) {
    int64_t word = *value;
    CLEAVE_TRY(agreement_reduce(c, "writing a file", CLEAVE_OK, &word, 1, WORDS_MAX));
    *value = (int)word;
    return CLEAVE_OK;
}

/* Network file systems report a full disk as late as the close. */
static cleave_status write_own_parts(cleave_runtime *rt, const npy_output *out, shared_output *to) {
    cleave_status status = file_parts_move(out->values, CLEAVE_IN, write_run, to);
    int error = close(to->fd) != 0 && !to->error ? errno : to->error;
    CLEAVE_TRY(status);
    CLEAVE_TRY(highest(rt->cluster, &error));
    if (cleave_rank(rt) == 0)
        status = cleave_file_write(out->file, out->header, (size_t)out->header_size);
    if (cleave_rank(rt) == 0 && status == CLEAVE_OK)
        status = file_skip(out->file, cleave_count(out->values) * to->item_size, error);
    return cleave_agree(rt, status);
}

cleave_status npy_write_across_ranks(cleave_runtime *rt, const npy_output *out) {
    const job_position *here = &rt->cluster->position;
    file_address address = {0};
    cleave_status status =
        here->rank == 0
            ? file_find_address(out->file, here->count_on_machine < here->count, &address)
            : CLEAVE_OK;
    CLEAVE_TRY(
        agreement_broadcast(rt->cluster, "writing a file", status, &address, sizeof address, 0));
    shared_output to = {file_open_address(&address), address.position + out->header_size,
                        cleave_dtype_size(out->values.dtype)};
    int is_out_of_reach = to.fd < 0;
    status = highest(rt->cluster, &is_out_of_reach);
    if (status == CLEAVE_OK && !is_out_of_reach)
        return write_own_parts(rt, out, &to);
    if (to.fd >= 0)
        close(to.fd);
    return status == CLEAVE_OK ? write_through_first_rank(rt, out) : status;
}
