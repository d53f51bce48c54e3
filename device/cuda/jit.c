/* The process's table of kernels that were compiled at run time. The driver loads each as a
 * library, which serves every GPU of its architecture, until the last GPU is closed. */
#include "device/jit.h"

#include "core/error.h"
#include "core/hash.h"
#include "device/cuda/backend.h"
#include "device/cuda/compiler.h"

#include <cuda.h>
#include <pthread.h>

/* On fewer, even a general kernel is over before the host can launch the next. */
#define FEWEST_ELEMENTS_PER_SM 1024

#define DRIVER_FUNCTIONS(X)                                                                        \
    X(LibraryLoadData)                                                                             \
    X(LibraryGetKernel)                                                                            \
    X(LibraryUnload)                                                                               \
    X(LaunchKernel)

static struct {
    bool is_complete;
#define DECLARE(name) __typeof__(cu##name) *name; // NOLINT(bugprone-macro-parentheses)
    DRIVER_FUNCTIONS(DECLARE)
} driver;

struct jit_kernel {
    UT_hash_handle hh;
    pthread_mutex_t making; /* held by the thread that compiles; afterwards nothing changes */
    kernel_image image;     /* the driver may read it until the library is unloaded */
    CUlibrary library;
    CUkernel handle;
    failure *cause; /* why there is no handle; it is not tried again */
    /* The key: these two, with zeros up to a whole word. */
    uint64_t architecture;
    char text[];
};

/* Its mutex is never held for long. */
static struct {
    pthread_mutex_t mutex;
    jit_kernel *kernels;
    int open_devices;
} table = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static void load_driver(void) {
    driver.is_complete = true;
#define FIND(name)                                                                                 \
    driver.is_complete &= cuda_find_function("cu" #name, OLDEST_CUDA, (void *)&driver.name);
    DRIVER_FUNCTIONS(FIND)
}

/* The driver and the runtime number their errors alike. */
static cleave_status driver_check(const device *d, CUresult result, const char *what) {
    return cuda_check(d, (cudaError_t)result, what);
}

static cleave_status read_mode(jit_mode *mode) {
    const char *setting = getenv("CLEAVE_JIT");
    if (!setting || !*setting || strcmp(setting, "auto") == 0)
        *mode = JIT_AUTO;
    else if (strcmp(setting, "always") == 0)
        *mode = JIT_ALWAYS;
    else if (strcmp(setting, "off") == 0)
        *mode = JIT_OFF;
    else
        return FAIL(CLEAVE_ERR_INVALID, "CLEAVE_JIT is '%.40s', not auto, always or off", setting);
    return CLEAVE_OK;
}

cleave_status jit_open(device *d) {
    pthread_mutex_lock(&table.mutex);
    table.open_devices++;
    pthread_mutex_unlock(&table.mutex);
    cuda_of(d)->jit_cache_folder = image_cache_folder();
    return read_mode(&cuda_of(d)->jit_mode);
}

static void destroy_kernel(jit_kernel *kernel) {
    if (kernel->library)
        (void)driver.LibraryUnload(kernel->library);
    free(kernel->image.bytes);
    failure_release(kernel->cause);
    pthread_mutex_destroy(&kernel->making);
    free(kernel);
}

void jit_close(device *d) {
    free(cuda_of(d)->jit_cache_folder);
    jit_kernel *unused = NULL;
    pthread_mutex_lock(&table.mutex);
    if (--table.open_devices == 0) {
        unused = table.kernels;
        HASH_CLEAR(hh, table.kernels);
    }
    pthread_mutex_unlock(&table.mutex);
    while (unused) {
        jit_kernel *next = unused->hh.next;
        destroy_kernel(unused);
        unused = next;
    }
}

bool jit_is_wanted(const device *d, int64_t elements) {
    jit_mode mode = cuda_of(d)->jit_mode;
    return mode == JIT_ALWAYS ||
           (mode == JIT_AUTO && elements >= (int64_t)FEWEST_ELEMENTS_PER_SM * d->sm_count);
}

/* Finds the table's entry, or adds an empty one. NULL without memory. */
static jit_kernel *intern(int architecture, const char *text) {
    size_t key_size = (size_t)round_up((int64_t)strlen(text) + 1, sizeof(uint64_t));
    jit_kernel *fresh = calloc(1, sizeof *fresh + key_size), *kernel;
    if (!fresh)
        return NULL;
    fresh->architecture = (uint64_t)architecture;
    memcpy(fresh->text, text, strlen(text));
    key_size += sizeof fresh->architecture;
    pthread_mutex_lock(&table.mutex);
    HASH_FIND(hh, table.kernels, &fresh->architecture, key_size, kernel);
    if (!kernel) {
        fresh->making = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        HASH_ADD(hh, table.kernels, architecture, key_size, fresh);
        kernel = HASH_WAS_ADDED(fresh) ? fresh : NULL;
    }
    pthread_mutex_unlock(&table.mutex);
    if (kernel != fresh)
        free(fresh);
    return kernel;
}

static cleave_status make_kernel(const device *d, const jit_source *source, jit_kernel *kernel) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_driver);
    if (!driver.is_complete)
        return FAIL(CLEAVE_ERR_DEVICE,
                    "the driver cannot load kernels that are compiled at run time");
    CLEAVE_TRY(
        compile_kernel(source, d->architecture, cuda_of(d)->jit_cache_folder, &kernel->image));
    CUlibrary library;
    CUkernel handle;
    CLEAVE_TRY(driver_check(
        d, driver.LibraryLoadData(&library, kernel->image.bytes, NULL, NULL, 0, NULL, NULL, 0),
        "loading a compiled kernel"));
    kernel->library = library;
    CLEAVE_TRY(driver_check(d, driver.LibraryGetKernel(&handle, library, source->entry),
                            "loading a compiled kernel"));
    kernel->handle = handle;
    return CLEAVE_OK;
}

cleave_status jit_find(const device *d, const jit_source *source, const jit_kernel **found) {
    jit_kernel *kernel = intern(d->architecture, source->text);
    if (!kernel)
        return out_of_memory();
    pthread_mutex_lock(&kernel->making);
    if (!kernel->handle && !kernel->cause) {
        cleave_status status = make_kernel(d, source, kernel);
        kernel->cause = status == CLEAVE_OK ? NULL : failure_capture(status, 0);
    }
    pthread_mutex_unlock(&kernel->making);
    *found = kernel->handle ? kernel : NULL;
    return cuda_of(d)->jit_mode == JIT_ALWAYS ? failure_report(kernel->cause) : CLEAVE_OK;
}

cleave_status jit_launch(const device *d, const jit_kernel *kernel, jit_grid grid, void *stream,
                         void **arguments) {
    return driver_check(d,
                        driver.LaunchKernel((CUfunction)kernel->handle, (unsigned)grid.blocks, 1, 1,
                                            (unsigned)grid.threads, 1, 1,
                                            (unsigned)grid.shared_bytes, stream, arguments, NULL),
                        "kernel launch");
}
