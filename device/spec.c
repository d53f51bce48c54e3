/* Parses the text that names devices. */
#include "device/spec.h"

#include "core/error.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define EVERY_GPU (-1)

static cleave_status malformed(const char *spec) {
    return FAIL(CLEAVE_ERR_INVALID,
                "bad devices '%.80s': expected auto, host, emu:N, cuda or cuda:I,J, joined by '+'",
                spec);
}

static bool accept(const char **cursor, const char *word) {
    bool found = strncmp(*cursor, word, strlen(word)) == 0;
    *cursor += found ? strlen(word) : 0;
    return found;
}

static bool accept_number(const char **cursor, int *number) {
    if (!isdigit((unsigned char)**cursor))
        return false;
    char *end;
    *number = (int)min64(strtoll(*cursor, &end, 10), INT32_MAX);
    *cursor = end;
    return true;
}

static cleave_status add(device_list *wanted, cleave_device_kind kind, int ordinal) {
    if (wanted->count == CLEAVE_MAX_DEVICES)
        return FAIL(CLEAVE_ERR_INVALID, "more devices than the limit of %d", CLEAVE_MAX_DEVICES);
    for (int i = 0; i < wanted->count && kind == CLEAVE_DEVICE_HOST; i++)
        if (wanted->items[i].kind == kind)
            return FAIL(CLEAVE_ERR_INVALID, "the host is listed twice among the devices");
    wanted->items[wanted->count].kind = kind;
    wanted->items[wanted->count++].ordinal = ordinal;
    return CLEAVE_OK;
}

static cleave_status parse_term(const char *spec, const char **cursor, device_list *wanted) {
    int number = 1;
    if (accept(cursor, "host"))
        return add(wanted, CLEAVE_DEVICE_HOST, -1);
    if (accept(cursor, "emu")) {
        if (accept(cursor, ":") && (!accept_number(cursor, &number) || number == 0))
            return malformed(spec);
        for (int i = 0; i < number; i++)
            CLEAVE_TRY(add(wanted, CLEAVE_DEVICE_EMU, -1));
        return CLEAVE_OK;
    }
    if (!accept(cursor, "cuda"))
        return malformed(spec);
    if (!accept(cursor, ":"))
        return add(wanted, CLEAVE_DEVICE_CUDA, EVERY_GPU);
    do {
        if (!accept_number(cursor, &number))
            return malformed(spec);
        CLEAVE_TRY(add(wanted, CLEAVE_DEVICE_CUDA, number));
    } while (accept(cursor, ","));
    return CLEAVE_OK;
}

/* Checks the named GPUs against the machine's, and spells out "every GPU". */
static cleave_status resolve_gpus(const device_list *named, gpu_counter count_gpus,
                                  device_list *wanted) {
    int present = 0;
    for (int i = 0; i < named->count; i++) {
        cleave_device_kind kind = named->items[i].kind;
        int ordinal = named->items[i].ordinal;
        if (kind != CLEAVE_DEVICE_CUDA) {
            CLEAVE_TRY(add(wanted, kind, ordinal));
            continue;
        }
        if (present == 0)
            CLEAVE_TRY(count_gpus(&present));
        if (ordinal >= present)
            return FAIL(CLEAVE_ERR_DEVICE, "there is no GPU %d: this machine has %d", ordinal,
                        present);
        for (int gpu = 0; gpu < present; gpu++)
            if (ordinal == EVERY_GPU || ordinal == gpu)
                CLEAVE_TRY(add(wanted, kind, gpu));
    }
    return CLEAVE_OK;
}

cleave_status device_spec_parse(const char *spec, gpu_counter count_gpus, device_list *wanted) {
    int present;
    if (strcmp(spec, "auto") == 0)
        spec = count_gpus(&present) == CLEAVE_OK ? "cuda" : "host";
    device_list named = {0};
    const char *cursor = spec;
    do
        CLEAVE_TRY(parse_term(spec, &cursor, &named));
    while (accept(&cursor, "+"));
    if (*cursor != '\0')
        return malformed(spec);
    *wanted = (device_list){0};
    return resolve_gpus(&named, count_gpus, wanted);
}

void device_list_share(device_list *wanted, int process, int processes) {
    int gpus = 0, kept = 0;
    for (int i = 0; i < wanted->count; i++)
        gpus += wanted->items[i].kind == CLEAVE_DEVICE_CUDA;
    if (gpus == 0)
        return;
    bool are_enough = gpus >= processes;
    int64_t first = are_enough ? even_cut(gpus, processes, process) : process % gpus;
    int64_t end = are_enough ? even_cut(gpus, processes, process + 1) : first + 1;
    wanted->gpu_sharers = are_enough ? 1 : (int)ceil_div(processes - first, gpus);
    for (int i = 0, gpu = 0; i < wanted->count; i++) {
        bool is_gpu = wanted->items[i].kind == CLEAVE_DEVICE_CUDA;
        if (!is_gpu || (gpu >= first && gpu < end))
            wanted->items[kept++] = wanted->items[i];
        gpu += is_gpu;
    }
    wanted->count = kept;
}
