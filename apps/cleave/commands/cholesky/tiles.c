/* The CPU kernels on tiles, and the loading of the libraries that they call. */
#include "tiles.h"
#include "library.h"

#include <inttypes.h>
#include <limits.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#ifdef TILES_WITH_CUDA
#define IF_CUDA(function) function
#else
#define IF_CUDA(function) NULL
#endif

/* Fortran's interface, which every BLAS has. The last arguments are the lengths of the letters. */
typedef const char *letter;
typedef const int *number;
typedef struct routines {
    void (*potrf)(letter, number, void *, number, int *, size_t);
    void (*trsm)(letter, letter, letter, letter, number, number, const void *, const void *, number,
                 void *, number, size_t, size_t, size_t, size_t);
    void (*syrk)(letter, letter, number, number, const void *, const void *, number, const void *,
                 void *, number, size_t, size_t);
    void (*gemm)(letter, letter, number, number, number, const void *, const void *, number,
                 const void *, number, const void *, void *, number, size_t, size_t);
    const void *one, *minus_one;
} routines;

/* For float32, then float64. */
static routines lapack[] = {{.one = &(const float){1}, .minus_one = &(const float){-1}},
                            {.one = &(const double){1}, .minus_one = &(const double){-1}}};

static const routines *routines_for(const cleave_call *call) {
    return &lapack[call->args[0].item_size == 8];
}

static cleave_status find(void *function, const char *prefix, const char *routine) {
    char name[32];
    snprintf(name, sizeof name, "%s%s", prefix, routine);
    return library_find(function, name);
}

/* OpenBLAS maps this much for each call that runs at once, and tries for ever if it cannot. */
#define BLAS_BUFFER_BYTES ((size_t)128 << 20)
#define MOST_BLAS_BUFFERS 64

static sem_t blas_buffers;

static bool can_map(size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return memory != MAP_FAILED && munmap(memory, bytes) == 0;
}

static bool is_limited(int resource) {
    struct rlimit limit;
    return getrlimit((__rlimit_resource_t)resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

/* It keeps its buffers, so under a limit they are made now. Those after the first must leave most
 * of the room to the matrix. */
static cleave_status make_blas_buffers(int workers) {
    void *(*take)(int), (*give_back)(void *), *buffers[MOST_BLAS_BUFFERS];
    int count = SEM_VALUE_MAX;
    if ((is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA)) &&
        find(&take, "blas_", "memory_alloc") == CLEAVE_OK &&
        find(&give_back, "blas_", "memory_free") == CLEAVE_OK) {
        size_t room = BLAS_BUFFER_BYTES + BLAS_BUFFER_BYTES / 8;
        for (count = 0; count < workers && count < MOST_BLAS_BUFFERS && can_map(room); count++) {
            buffers[count] = take(0);
            room += 4 * BLAS_BUFFER_BYTES;
        }
        for (int i = 0; i < count; i++)
            give_back(buffers[i]);
    }
    sem_init(&blas_buffers, 0, (unsigned)count);
    return count > 0 ? CLEAVE_OK
                     : cleave_fail(CLEAVE_ERR_MEMORY, "OpenBLAS needs 128 MiB, which the limit on "
                                                      "memory (ulimit -v or -d) does not leave");
}

static void await_blas_buffer(void) {
    while (sem_wait(&blas_buffers) != 0)
        continue;
}

static cleave_status load_lapack(void) {
    const char *chosen = getenv("CLEAVE_LAPACK");
    if (chosen && *chosen)
        CLEAVE_TRY(library_load(chosen, "dpotrf_"));
    else if (library_load("libopenblas.so.0", "dpotrf_") != CLEAVE_OK &&
             library_load("liblapack.so.3", "dpotrf_") != CLEAVE_OK)
        return cleave_fail(CLEAVE_ERR_UNSUPPORTED,
                           "%s (libopenblas.so.0 or liblapack.so.3 will do)",
                           cleave_error_message());
    for (int i = 0; i < 2; i++) {
        const char *prefix = i == 0 ? "s" : "d";
        CLEAVE_TRY(find(&lapack[i].potrf, prefix, "potrf_"));
        CLEAVE_TRY(find(&lapack[i].trsm, prefix, "trsm_"));
        CLEAVE_TRY(find(&lapack[i].syrk, prefix, "syrk_"));
        CLEAVE_TRY(find(&lapack[i].gemm, prefix, "gemm_"));
    }
    /* The cores are shared out among tasks, so each call keeps to its thread. */
    void (*set_threads)(int);
    if (find(&set_threads, "openblas_", "set_num_threads") == CLEAVE_OK)
        set_threads(1);
    return CLEAVE_OK;
}

cleave_status tiles_load_libraries(const cleave_runtime *runtime) {
    cleave_status (*load_cuda)(void) = IF_CUDA(tiles_load_cuda);
    if (cleave_device_count_of_kind(runtime, CLEAVE_DEVICE_CUDA))
        CLEAVE_TRY(load_cuda ? load_cuda()
                             : cleave_fail(CLEAVE_ERR_UNSUPPORTED,
                                           "cholesky was built without cuBLAS and cuSOLVER"));
    bool uses_cpu = cleave_device_count_of_kind(runtime, CLEAVE_DEVICE_HOST) ||
                    cleave_device_count_of_kind(runtime, CLEAVE_DEVICE_EMU);
    if (!uses_cpu)
        return CLEAVE_OK;
    CLEAVE_TRY(load_lapack());
    return make_blas_buffers(cleave_worker_count(runtime));
}

static cleave_status verdict(int64_t first_row, int flaw) {
    if (flaw == 0)
        return CLEAVE_OK;
    return cleave_fail(CLEAVE_ERR_TASK,
                       "the matrix is not positive definite: its leading minor of order %" PRId64
                       " is not positive",
                       first_row + flaw);
}

static cleave_status verdict_cpu(const cleave_call *call) {
    return verdict(*(const int64_t *)call->params, *(const int *)call->args[0].data);
}

/* Failing here, and not only in the verdict's task, skips the rest of the factoring. */
static cleave_status potrf_cpu(const cleave_call *call) {
    const cleave_buffer *tile = &call->args[0];
    transposed a = transposed_tile(tile);
    int *flaw = call->args[1].data;
    await_blas_buffer();
    routines_for(call)->potrf("U", &a.rows, tile->data, &a.pitch, flaw, 1);
    sem_post(&blas_buffers);
    for (int i = 0; i < (*flaw ? *flaw : a.rows); i++)
        if (!finish_row(tile, i))
            *flaw = i + 1;
    return verdict(tile->origin[0], *flaw);
}

static cleave_status trsm_cpu(const cleave_call *call) {
    const routines *r = routines_for(call);
    transposed x = transposed_tile(&call->args[0]), l = transposed_tile(&call->args[1]);
    await_blas_buffer();
    r->trsm("L", "U", "T", "N", &x.rows, &x.columns, r->one, call->args[1].data, &l.pitch,
            call->args[0].data, &x.pitch, 1, 1, 1, 1);
    sem_post(&blas_buffers);
    return CLEAVE_OK;
}

static cleave_status syrk_cpu(const cleave_call *call) {
    const routines *r = routines_for(call);
    transposed c = transposed_tile(&call->args[0]), a = transposed_tile(&call->args[1]);
    await_blas_buffer();
    r->syrk("U", "T", &c.rows, &a.rows, r->minus_one, call->args[1].data, &a.pitch, r->one,
            call->args[0].data, &c.pitch, 1, 1);
    sem_post(&blas_buffers);
    return CLEAVE_OK;
}

static cleave_status gemm_cpu(const cleave_call *call) {
    const routines *r = routines_for(call);
    transposed c = transposed_tile(&call->args[0]), b = transposed_tile(&call->args[1]);
    transposed a = transposed_tile(&call->args[2]);
    await_blas_buffer();
    r->gemm("T", "N", &c.rows, &c.columns, &a.rows, r->minus_one, call->args[1].data, &b.pitch,
            call->args[2].data, &a.pitch, r->one, call->args[0].data, &c.pitch, 1, 1);
    sem_post(&blas_buffers);
    return CLEAVE_OK;
}

const cleave_kernel tile_verdict = CLEAVE_KERNEL(.name = "potrf", .cpu = verdict_cpu);
const cleave_kernel tile_potrf =
    CLEAVE_KERNEL(.name = "potrf", .cpu = potrf_cpu, .cuda = IF_CUDA(tile_potrf_cuda));
const cleave_kernel tile_trsm =
    CLEAVE_KERNEL(.name = "trsm", .cpu = trsm_cpu, .cuda = IF_CUDA(tile_trsm_cuda));
const cleave_kernel tile_syrk =
    CLEAVE_KERNEL(.name = "syrk", .cpu = syrk_cpu, .cuda = IF_CUDA(tile_syrk_cuda));
const cleave_kernel tile_gemm =
    CLEAVE_KERNEL(.name = "gemm", .cpu = gemm_cpu, .cuda = IF_CUDA(tile_gemm_cuda));
