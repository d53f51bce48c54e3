/* Parses lines of the form `key = amount unit`. */
#include "scheduler/estimate/description.h"

#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

#define VERSION "1"
#define LARGEST_FILE (256 * KIB)
#define KERNEL_PREFIX "kernel "
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* docs/dry-run.md shows this text, and says where the figures come from. */
const char default_description[] = "version = " VERSION "\n"
                                   "name = DGX H100\n"
                                   "gpu_memory = 80 GiB\n"
                                   "gpu_bandwidth = 3 TB/s\n"
                                   "scattered_reads = 32 G/s\n"
                                   "scattered_writes = 13 G/s\n"
                                   "instructions = 30 T/s\n"
                                   "launch_time = 4 us\n"
                                   "peer_bandwidth = 450 GB/s\n"
                                   "host_link_bandwidth = 63 GB/s\n"
                                   "host_memory = 2 TiB\n"
                                   "host_cores = 112\n"
                                   "core_bandwidth = 10 GB/s\n"
                                   "task_time = 5 us\n"
                                   "measures_submission = no\n"
                                   "network_bandwidth = 50 GB/s\n"
                                   "network_latency = 5 us\n"
                                   "message_time = 5 us\n"
                                   "gpus_per_card = 1\n"
                                   "mpi_takes_gpu_memory = yes\n"
                                   "kernel ep_tally = 300 M/s\n"
                                   "kernel is_count_keys = 13 G/s\n";

/* What may follow an amount, after one of the prefixes. */
typedef struct unit {
    const char *name, *example;
    double least, most;
} unit;

static const unit size_unit = {"B", "80 GB", 1, 1e15};
static const unit bandwidth_unit = {"B/s", "50 GB/s", 1, 1e30};
static const unit rate_unit = {"/s", "32 G/s", 1e-3, 1e30};
static const unit time_unit = {"s", "5 us", 0, 1e3};
static const unit count_unit = {"", "8", 1, 4096};

#define AMOUNT(key, kind)                                                                          \
    { #key, offsetof(machine_description, key), &(kind) }

static const struct amount_key {
    const char *name;
    size_t offset;
    const unit *unit;
} amount_keys[] = {
    AMOUNT(gpu_memory, size_unit),
    AMOUNT(gpu_bandwidth, bandwidth_unit),
    AMOUNT(scattered_reads, rate_unit),
    AMOUNT(scattered_writes, rate_unit),
    AMOUNT(instructions, rate_unit),
    AMOUNT(launch_time, time_unit),
    AMOUNT(peer_bandwidth, bandwidth_unit),
    AMOUNT(host_link_bandwidth, bandwidth_unit),
    AMOUNT(host_memory, size_unit),
    AMOUNT(host_cores, count_unit),
    AMOUNT(core_bandwidth, bandwidth_unit),
    AMOUNT(task_time, time_unit),
    AMOUNT(network_bandwidth, bandwidth_unit),
    AMOUNT(network_latency, time_unit),
    AMOUNT(message_time, time_unit),
    AMOUNT(gpus_per_card, count_unit),
};

static const struct prefix {
    const char *name;
    double factor;
} prefixes[] = {{"", 1},        {"n", 1e-9},    {"u", 1e-6},   {"µ", 1e-6}, {"m", 1e-3},
                {"k", 1e3},     {"M", 1e6},     {"G", 1e9},    {"T", 1e12}, {"Ki", 0x1p10},
                {"Mi", 0x1p20}, {"Gi", 0x1p30}, {"Ti", 0x1p40}};

static char *trim(char *text) {
    while (isspace((unsigned char)*text))
        text++;
    for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);)
        *--end = '\0';
    return text;
}

/* The program may have chosen a locale that writes a comma for the point. */
static bool read_amount(const char *text, const unit *u, double *amount) {
    locale_t plain = isdigit((unsigned char)*text) ? newlocale(LC_ALL_MASK, "C", NULL) : NULL;
    if (!plain)
        return false;
    char *rest;
    double number = strtod_l(text, &rest, plain);
    freelocale(plain);
    rest += strspn(rest, " \t");
    for (const struct prefix *p = prefixes; p < prefixes + COUNT_OF(prefixes); p++) {
        size_t length = strlen(p->name);
        if (strncmp(rest, p->name, length) != 0 || strcmp(rest + length, u->name) != 0)
            continue;
        number *= p->factor;
        if (number < u->least || number > u->most || (u == &count_unit && number != (int)number))
            return false;
        *amount = number;
        return true;
    }
    return false;
}

static cleave_status read_name(const char *key, const char *text, char *name) {
    if (*text == '\0' || strlen(text) >= DESCRIPTION_NAME_SIZE)
        return FAIL(CLEAVE_ERR_INVALID, "%s needs a name of 1 to %d bytes", key,
                    DESCRIPTION_NAME_SIZE - 1);
    memcpy(name, text, strlen(text) + 1);
    return CLEAVE_OK;
}

static cleave_status read_choice(const char *key, const char *text, bool *is_yes) {
    *is_yes = strcmp(text, "yes") == 0;
    if (!*is_yes && strcmp(text, "no") != 0)
        return FAIL(CLEAVE_ERR_INVALID, "%s is '%.40s': expected yes or no", key, text);
    return CLEAVE_OK;
}

static cleave_status read_kernel(machine_description *d, const char *name, const char *value) {
    kernel_rate rate = {0};
    CLEAVE_TRY(read_name("a kernel", name, rate.name));
    if (!read_amount(value, &bandwidth_unit, &rate.bytes_per_second) &&
        !read_amount(value, &rate_unit, &rate.elements_per_second))
        return FAIL(CLEAVE_ERR_INVALID,
                    "kernel %s is '%.40s': expected bytes or elements in a second, such as "
                    "'2 TB/s' or '90 G/s'",
                    name, value);
    return VECTOR_PUSH(&d->kernels, rate);
}

static cleave_status read_setting(machine_description *d, char *key, const char *value) {
    for (const struct amount_key *k = amount_keys; k < amount_keys + COUNT_OF(amount_keys); k++) {
        if (strcmp(key, k->name) != 0)
            continue;
        if (read_amount(value, k->unit, (double *)(void *)((char *)d + k->offset)))
            return CLEAVE_OK;
        return FAIL(CLEAVE_ERR_INVALID,
                    "%s is '%.40s': expected an amount such as '%s', from %g to %g%s%s", key, value,
                    k->unit->example, k->unit->least, k->unit->most, *k->unit->name ? " " : "",
                    k->unit->name);
    }
    if (strncmp(key, KERNEL_PREFIX, strlen(KERNEL_PREFIX)) == 0)
        return read_kernel(d, trim(key + strlen(KERNEL_PREFIX)), value);
    if (strcmp(key, "name") == 0)
        return read_name(key, value, d->name);
    if (strcmp(key, "models_from") == 0 && strchr(value, '/'))
        return FAIL(CLEAVE_ERR_INVALID, "%s needs a host's name, not a path", key);
    if (strcmp(key, "models_from") == 0)
        return read_name(key, value, d->models_from);
    if (strcmp(key, "measures_submission") == 0)
        return read_choice(key, value, &d->measures_submission);
    if (strcmp(key, "mpi_takes_gpu_memory") == 0)
        return read_choice(key, value, &d->mpi_takes_gpu_memory);
    return FAIL(CLEAVE_ERR_INVALID, "there is no setting '%.40s'", key);
}

static cleave_status read_line(machine_description *d, char *line, bool *has_version) {
    line[strcspn(line, "#")] = '\0';
    char *value = trim(line);
    if (*value == '\0')
        return CLEAVE_OK;
    char *key = trim(strsep(&value, "="));
    if (!value)
        return FAIL(CLEAVE_ERR_INVALID, "expected 'setting = value', not '%.40s'", key);
    value = trim(value);
    if (strcmp(key, "version") != 0 && !*has_version)
        return FAIL(CLEAVE_ERR_INVALID, "expected 'version = " VERSION "' first");
    if (strcmp(key, "version") != 0)
        return read_setting(d, key, value);
    *has_version = true;
    if (strcmp(value, VERSION) != 0)
        return FAIL(CLEAVE_ERR_INVALID, "this Cleave reads version " VERSION ", not '%.20s'",
                    value);
    return CLEAVE_OK;
}

/* Cuts the text up. */
static cleave_status read_text(machine_description *d, char *text) {
    bool has_version = false;
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        text += strlen(BYTE_ORDER_MARK);
    for (int number = 1; text; number++) {
        cleave_status status = read_line(d, strsep(&text, "\n"), &has_version);
        if (status != CLEAVE_OK)
            return FAIL(status, "line %d: %s", number, cleave_error_message());
    }
    return has_version ? CLEAVE_OK : FAIL(CLEAVE_ERR_INVALID, "it lacks 'version = " VERSION "'");
}

/* `text` has room for LARGEST_FILE bytes and one more. */
static cleave_status load_file(const char *path, char *text) {
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(text, 1, LARGEST_FILE + 1, file) : 0;
    int error = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    if (error)
        return FAIL(CLEAVE_ERR_IO, "%s", strerror(error));
    if (size > LARGEST_FILE || memchr(text, '\0', size))
        return FAIL(CLEAVE_ERR_INVALID, "it is not a short file of text");
    text[size] = '\0';
    return CLEAVE_OK;
}

/* A file that does not name its machine has changed the default one, and goes by its path. */
static cleave_status read_file(machine_description *d, const char *path, char *text) {
    const char *slash = strrchr(path, '/');
    snprintf(d->name, sizeof d->name, "%s", slash ? slash + 1 : path);
    cleave_status status = load_file(path, text);
    if (status == CLEAVE_OK)
        status = read_text(d, text);
    if (status != CLEAVE_OK)
        cleave_fail(status, "the machine description '%.200s': %s", path, cleave_error_message());
    return status;
}

cleave_status description_read(const char *path, machine_description *d) {
    *d = (machine_description){0};
    char *text = malloc(LARGEST_FILE + 1);
    if (!text)
        return out_of_memory();
    cleave_status status =
        read_text(d, memcpy(text, default_description, sizeof default_description));
    if (status == CLEAVE_OK && path)
        status = read_file(d, path, text);
    free(text);
    if (status != CLEAVE_OK)
        description_free(d);
    return status;
}

void description_free(machine_description *d) {
    VECTOR_FREE(&d->kernels);
}

/* A later line replaces an earlier one. */
const kernel_rate *description_find_kernel(const machine_description *d, const char *name) {
    for (int64_t i = d->kernels.count - 1; i >= 0; i--)
        if (strcmp(d->kernels.items[i].name, name) == 0)
            return &d->kernels.items[i];
    return NULL;
}
