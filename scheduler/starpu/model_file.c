/* A model file is numbers between comment lines: the format's version, then for each device its
 * description, regression terms that a history does not use, and one line for each footprint. */
#include "scheduler/starpu/model_file.h"

#include "core/clock.h"
#include "core/file_limit.h"
#include "scheduler/starpu/model_folder.h"

#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LARGEST_FILE (4 * MIB)
#define REGRESSION_TERMS 13

typedef struct file_name {
    char text[PATH_MAX];
} file_name;

/* Models are kept for each host, since a home may be shared among different machines. */
static file_name name_file(const char *symbol, const char *chosen_host) {
    char host[HOST_NAME_MAX + 1] = "";
    const char *given = chosen_host ? chosen_host : getenv("STARPU_HOSTNAME");
    gethostname(host, sizeof host - 1);
    host[strcspn(host, ".")] = '\0';
    file_name name;
    snprintf(name.text, sizeof name.text, MODEL_SUBFOLDER "/%s.%s", symbol,
             given && *given ? given : host);
    return name;
}

static bool read_number(FILE *file, int base, double *number) {
    char word[64], *end = word;
    while (fscanf(file, " %1[#]", word) == 1 && fscanf(file, "%*[^\n]") != EOF)
        continue;
    if (fscanf(file, "%63s", word) == 1)
        *number = base == 16 ? (double)strtoul(word, &end, 16) : strtod(word, &end);
    return end != word && *end == '\0' && getc(file) != EOF;
}

static bool read_amounts(FILE *file, int base, double most, double *amounts, int count) {
    for (int i = 0; i < count; i++)
        if (!read_number(file, base, &amounts[i]) || !(amounts[i] >= 0 && amounts[i] <= most))
            return false;
    return true;
}

static bool read_entry(FILE *file, struct starpu_perfmodel_history_entry *entry) {
    struct {
        double footprint, size, flops, times[4], samples;
    } line;
    if (!read_amounts(file, 16, UINT32_MAX, &line.footprint, 1) ||
        !read_amounts(file, 10, 1e18, &line.size, 1) || !read_number(file, 10, &line.flops) ||
        !read_amounts(file, 10, 1e40, line.times, COUNT_OF(line.times)) ||
        !read_amounts(file, 10, INT_MAX, &line.samples, 1))
        return false;
    *entry = (struct starpu_perfmodel_history_entry){.footprint = (uint32_t)line.footprint,
                                                     .size = (size_t)line.size,
                                                     .mean = line.times[0],
                                                     .deviation = line.times[1],
                                                     .sum = line.times[2],
                                                     .sum2 = line.times[3],
                                                     .nsample = (unsigned)line.samples};
    return true;
}

static bool read_device(FILE *file, model_rows *rows) {
    enum {
        DEVICES,
        TYPE,
        NUMBER,
        CORES,
        IMPLEMENTATIONS,
        ENTRIES,
        HEADINGS
    };
    double heading[HEADINGS], unused;
    if (!read_amounts(file, 10, SHRT_MAX, heading, HEADINGS) || heading[DEVICES] != 1 ||
        heading[TYPE] > STARPU_CUDA_WORKER || heading[CORES] != 1 || heading[IMPLEMENTATIONS] != 1)
        return false;
    for (int i = 0; i < REGRESSION_TERMS; i++)
        if (!read_number(file, 10, &unused))
            return false;
    model_row row = {
        .device = {(enum starpu_worker_archtype)heading[TYPE], (int)heading[NUMBER], 1}};
    for (int i = 0; i < heading[ENTRIES]; i++)
        if (!read_entry(file, &row.entry) || VECTOR_PUSH(rows, row) != CLEAVE_OK)
            return false;
    return true;
}

static bool read_model(FILE *file, model_rows *rows) {
    struct stat about;
    double version_and_devices[2];
    if (fstat(fileno(file), &about) != 0 || !S_ISREG(about.st_mode) ||
        about.st_size > LARGEST_FILE || !read_amounts(file, 10, SHRT_MAX, version_and_devices, 2) ||
        version_and_devices[0] != strtod(MODEL_FORMAT, NULL))
        return false;
    for (int i = 0; i < version_and_devices[1]; i++)
        if (!read_device(file, rows))
            return false;
    return true;
}

static FILE *open_in(int folder, const file_name *name, int flags, const char *mode) {
    int descriptor = openat(folder, name->text, flags | O_CLOEXEC | O_NONBLOCK, 0666);
    FILE *file = descriptor >= 0 ? fdopen(descriptor, mode) : NULL;
    if (descriptor >= 0 && !file)
        close(descriptor);
    return file;
}

void model_file_read(const char *symbol, const char *host, model_rows *rows) {
    int folder = model_folder_open();
    if (folder < 0)
        return;
    file_name name = name_file(symbol, host);
    FILE *file = open_in(folder, &name, O_RDONLY, "r");
    close(folder);
    if (!file)
        return;
    if (!read_model(file, rows))
        rows->count = 0;
    fclose(file);
}

static int compare_devices(const model_row *a, const model_row *b) {
    return a->device.type != b->device.type ? (int)a->device.type - (int)b->device.type
                                            : a->device.devid - b->device.devid;
}

static int compare_rows(const void *first, const void *second) {
    const model_row *a = first, *b = second;
    int order = compare_devices(a, b);
    return order != 0 ? order : (a->entry.size > b->entry.size) - (a->entry.size < b->entry.size);
}

/* Times have an exponent and no decimal point, which the program's locale would change. */
static void write_device(FILE *file, const model_row *rows, int64_t count) {
    fprintf(file,
            "# devices, type (0 for CPU, 1 for CUDA), number, cores, implementations, entries\n"
            "1\n%d\n%d\n1\n1\n%d\n"
            "# regressions\n0\t0\t0\t0\tnan\tnan\t0\t0\t0\nnan\tnan\tnan\n0\n"
            "# footprint, size, flops, mean (us), deviation, sum, sum of squares, samples\n",
            (int)rows->device.type, rows->device.devid, (int)count);
    for (const model_row *row = rows; row < rows + count; row++) {
        const struct starpu_perfmodel_history_entry *e = &row->entry;
        fprintf(file, "%08x\t%zu\t0\t%.0fe-3\t%.0fe-3\t%.0fe-3\t%.0fe-6\t%u\n", e->footprint,
                e->size, e->mean * 1e3, e->deviation * 1e3, e->sum * 1e3, e->sum2 * 1e6,
                e->nsample);
    }
}

static void write_model(FILE *file, model_rows *rows) {
    int devices = 1;
    qsort(rows->items, (size_t)rows->count, sizeof *rows->items, compare_rows);
    for (int64_t i = 1; i < rows->count; i++)
        devices += compare_devices(&rows->items[i - 1], &rows->items[i]) != 0;
    fprintf(file, "# version of StarPU's format\n" MODEL_FORMAT "\n# devices\n%d\n", devices);
    for (int64_t first = 0, end = 1; first < rows->count; end++) {
        if (end == rows->count || compare_devices(&rows->items[first], &rows->items[end]) != 0) {
            write_device(file, &rows->items[first], end - first);
            first = end;
        }
    }
}

void model_file_write(const char *symbol, model_rows *rows) {
    int folder = rows->count > 0 ? model_folder_open() : -1;
    if (folder < 0)
        return;
    file_name name = name_file(symbol, NULL), draft;
    snprintf(draft.text, sizeof draft.text, MODEL_SUBFOLDER "/.cleave-%d-%lld", (int)gettid(),
             (long long)monotonic_nanoseconds());
    FILE *file = open_in(folder, &draft, O_WRONLY | O_CREAT | O_EXCL, "w");
    if (file) {
        bool has_muted = file_limit_mute();
        write_model(file, rows);
        bool is_whole = !ferror(file);
        if (fclose(file) != 0 || !is_whole || renameat(folder, draft.text, folder, name.text) != 0)
            unlinkat(folder, draft.text, 0);
        file_limit_unmute(has_muted);
    }
    close(folder);
}
