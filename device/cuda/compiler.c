/* Finds NVRTC, and compiles with it. */
#include "device/cuda/compiler.h"

#include "core/error.h"
#include "device/cuda/library.h"

#include <cuda_runtime_api.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

/* NVRTC's interface is declared here, so that the library builds with a toolkit that lacks it. */
typedef struct nvrtc_program *nvrtcProgram;
typedef int nvrtcResult;

#define NVRTC_SUCCESS 0
#define NVRTC_ERROR_OUT_OF_MEMORY 1

#define NVRTC_FUNCTIONS(X)                                                                         \
    X(nvrtcResult, Version, int *major, int *minor)                                                \
    X(const char *, GetErrorString, nvrtcResult)                                                   \
    X(nvrtcResult, GetNumSupportedArchs, int *)                                                    \
    X(nvrtcResult, GetSupportedArchs, int *)                                                       \
    X(nvrtcResult, CreateProgram, nvrtcProgram *, const char *text, const char *name,              \
      int header_count, const char *const *header_texts, const char *const *header_names)          \
    X(nvrtcResult, CompileProgram, nvrtcProgram, int option_count, const char *const *options)     \
    X(nvrtcResult, GetProgramLogSize, nvrtcProgram, size_t *)                                      \
    X(nvrtcResult, GetProgramLog, nvrtcProgram, char *)                                            \
    X(nvrtcResult, GetPTXSize, nvrtcProgram, size_t *)                                             \
    X(nvrtcResult, GetPTX, nvrtcProgram, char *)                                                   \
    X(nvrtcResult, GetCUBINSize, nvrtcProgram, size_t *)                                           \
    X(nvrtcResult, GetCUBIN, nvrtcProgram, char *)                                                 \
    X(nvrtcResult, DestroyProgram, nvrtcProgram *)

#define MOST_ARCHITECTURES 128
#define MOST_HEADERS 64

static struct {
    int version; /* as CUDA counts them, or 0 if the library is missing */
    int architectures[MOST_ARCHITECTURES], architecture_count; /* in rising order */
#define DECLARE(result, name, ...)                                                                 \
    result (*name)(__VA_ARGS__); // NOLINT(bugprone-macro-parentheses)
    NVRTC_FUNCTIONS(DECLARE)
} nvrtc;

/* NVRTC knows the C library's functions, but has neither its headers nor all of GCC's words. */
static const jit_header standard_headers[] = {
    {"stdint.h", "#pragma once\n"
                 "typedef signed char int8_t; typedef unsigned char uint8_t;\n"
                 "typedef short int16_t; typedef unsigned short uint16_t;\n"
                 "typedef int int32_t; typedef unsigned uint32_t;\n"
                 "typedef long long int64_t; typedef unsigned long long uint64_t;\n"
                 "#define INT16_MAX 0x7FFF\n#define INT16_MIN (-INT16_MAX - 1)\n"
                 "#define INT32_MAX 0x7FFFFFFF\n#define INT32_MIN (-INT32_MAX - 1)\n"
                 "#define INT64_MAX 0x7FFFFFFFFFFFFFFFll\n#define INT64_MIN (-INT64_MAX - 1)\n"
                 "#define __extension__\n"
                 "#define __builtin_ctzll(bits) (__ffsll(bits) - 1)\n"},
    {"math.h", "#define INFINITY __int_as_float(0x7F800000)\n"
               "#define NAN __int_as_float(0x7FC00000)\n"},
    {"type_traits", "#pragma once\n"
                    "namespace std {\n"
                    "template <class, class> constexpr bool is_same_v = false;\n"
                    "template <class T> constexpr bool is_same_v<T, T> = true;\n"
                    "}\n"},
    {"stdbool.h", ""},
    {"stddef.h", ""},
    {"string.h", ""}};

static void load_library(void) {
    static const char *const files[] = {NVRTC_FILE, TOOLKIT_FOLDER "/" NVRTC_FILE, "libnvrtc.so.12",
                                        NULL};
    void *library;
    if (!library_open("nvrtcCompileProgram", files, &library))
        return;
    bool complete = true;
#define FIND(result, name, ...)                                                                    \
    complete &= library_find(library, "nvrtc" #name, (void *)&nvrtc.name);
    NVRTC_FUNCTIONS(FIND)
    int major, minor;
    if (complete && nvrtc.Version(&major, &minor) == NVRTC_SUCCESS &&
        nvrtc.GetNumSupportedArchs(&nvrtc.architecture_count) == NVRTC_SUCCESS &&
        nvrtc.architecture_count <= MOST_ARCHITECTURES &&
        nvrtc.GetSupportedArchs(nvrtc.architectures) == NVRTC_SUCCESS)
        nvrtc.version = 1000 * major + 10 * minor;
}

typedef struct target {
    bool is_cubin;
    char option[48];
} target;

/* A driver refuses PTX from a later compiler than its own, but runs the machine code. A GPU that
 * is later than the compiler takes PTX for the latest that the compiler knows. */
static target choose_target(int architecture) {
    int driver = 0, known = architecture;
    (void)cudaDriverGetVersion(&driver);
    for (int i = 0; i < nvrtc.architecture_count && nvrtc.architectures[i] <= architecture; i++)
        known = nvrtc.architectures[i];
    target chosen = {.is_cubin = driver < nvrtc.version};
    snprintf(chosen.option, sizeof chosen.option, "--gpu-architecture=%s_%d",
             chosen.is_cubin ? "sm" : "compute", known);
    return chosen;
}

/* The arguments of a compilation, as NVRTC takes them. */
typedef struct inputs {
    const char *text, *const *options;
    const char *header_names[MOST_HEADERS], *header_texts[MOST_HEADERS];
    int option_count, header_count;
} inputs;

static void add_header(inputs *in, const jit_header *header) {
    if (in->header_count == MOST_HEADERS)
        return; /* the compiler's message will name it */
    in->header_names[in->header_count] = header->name;
    in->header_texts[in->header_count++] = header->text;
}

/* All that the image depends on. The caller frees it. NULL without memory. */
static char *describe(const inputs *in) {
    uint64_t digest = 0;
    for (int i = 0; i < in->option_count; i++)
        digest = digest_bytes(digest, in->options[i], strlen(in->options[i]));
    for (int i = 0; i < in->header_count; i++)
        digest = digest_bytes(digest, in->header_texts[i], strlen(in->header_texts[i]));
    char *key;
    return asprintf(&key, "NVRTC %d, options and headers %016" PRIx64 "\n%s", nvrtc.version, digest,
                    in->text) < 0
               ? NULL
               : key;
}

static cleave_status explain(nvrtcProgram program, nvrtcResult result) {
    size_t size = 0;
    char *log = program && nvrtc.GetProgramLogSize(program, &size) == NVRTC_SUCCESS
                    ? calloc(1, size + 1)
                    : NULL;
    if (log)
        (void)nvrtc.GetProgramLog(program, log);
    cleave_fail(CLEAVE_ERR_DEVICE, "NVRTC: %s: %s", nvrtc.GetErrorString(result), log ? log : "");
    free(log);
    return CLEAVE_ERR_DEVICE;
}

static nvrtcResult take_image(nvrtcProgram program, bool is_cubin, kernel_image *image) {
    nvrtcResult result = is_cubin ? nvrtc.GetCUBINSize(program, &image->size)
                                  : nvrtc.GetPTXSize(program, &image->size);
    if (result != NVRTC_SUCCESS)
        return result;
    image->bytes = malloc(image->size);
    if (!image->bytes)
        return NVRTC_ERROR_OUT_OF_MEMORY;
    result = is_cubin ? nvrtc.GetCUBIN(program, image->bytes) : nvrtc.GetPTX(program, image->bytes);
    if (result != NVRTC_SUCCESS) {
        free(image->bytes);
        image->bytes = NULL;
    }
    return result;
}

static cleave_status run_compiler(const inputs *in, bool is_cubin, kernel_image *image) {
    nvrtcProgram program = NULL;
    nvrtcResult result = nvrtc.CreateProgram(&program, in->text, "cleave.cu", in->header_count,
                                             in->header_texts, in->header_names);
    if (result == NVRTC_SUCCESS)
        result = nvrtc.CompileProgram(program, in->option_count, in->options);
    if (result == NVRTC_SUCCESS)
        result = take_image(program, is_cubin, image);
    cleave_status status = result == NVRTC_SUCCESS ? CLEAVE_OK : explain(program, result);
    if (program)
        (void)nvrtc.DestroyProgram(&program);
    return status;
}

cleave_status compile_kernel(const jit_source *source, int architecture, const char *cache_folder,
                             kernel_image *image) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_library);
    if (nvrtc.version == 0)
        return FAIL(CLEAVE_ERR_DEVICE, "NVRTC (%s) was not found", NVRTC_FILE);
    const target chosen = choose_target(architecture);
    /* Multiply-adds are not fused, as in the rest of the library. Warnings would hide an error. */
    const char *const options[] = {chosen.option,     "--std=c++17",     "--fmad=false",
                                   "-default-device", "--device-int128", "--disable-warnings"};
    inputs in = {.text = source->text, .options = options, .option_count = COUNT_OF(options)};
    for (int i = 0; i < COUNT_OF(standard_headers); i++)
        add_header(&in, &standard_headers[i]);
    for (const jit_header *header = source->headers; header->name; header++)
        add_header(&in, header);

    char *key = cache_folder ? describe(&in) : NULL;
    cleave_status status = CLEAVE_OK;
    if (!key || !image_cache_read(cache_folder, key, image)) {
        status = run_compiler(&in, chosen.is_cubin, image);
        if (key && status == CLEAVE_OK)
            image_cache_write(cache_folder, key, image);
    }
    free(key);
    return status;
}
