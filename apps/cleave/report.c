/* What a run took: as JSON for --stats, and as a line for people. */
#include "invocation.h"

#include <cjson/cJSON.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Of a command, a device, a policy or a statistic. */
#define LONGEST_NAME 256

app_amount app_bytes(int64_t bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    app_amount amount;
    double scaled = (double)bytes;
    int unit = 0;
    for (; scaled >= 1024; unit++)
        scaled /= 1024;
    snprintf(amount.text, sizeof amount.text, "%.*f %s", unit > 0, scaled, units[unit]);
    return amount;
}

static const char *device_name(const cleave_runtime *rt, int device) {
    cleave_device_info info = {.size = sizeof info, .name = "?"};
    cleave_device_describe(rt, device, &info);
    return info.name;
}

/* An escape takes six bytes at most, so printing cannot fail. */
static void put_string(FILE *out, const char *text) {
    char name[LONGEST_NAME], json[8 * LONGEST_NAME];
    snprintf(name, sizeof name, "%s", text);
    cJSON_PrintPreallocated(&(cJSON){.type = cJSON_String, .valuestring = name}, json, sizeof json,
                            false);
    fputs(json, out);
}

static void put_key(FILE *out, const char *key) {
    fputs(",\n  ", out);
    put_string(out, key);
    fputs(": ", out);
}

/* JSON has no infinities and no NaN. */
static void put_statistic(FILE *out, struct statistic s) {
    put_key(out, s.name);
    if (!isfinite(s.value))
        fputs("null", out);
    else if (s.notation == APP_TRUTH)
        fputs(s.value != 0 ? "true" : "false", out);
    else
        fprintf(out, "%.*g", s.notation == APP_EXACT || s.value == floor(s.value) ? 17 : 9,
                s.value);
}

static void put_number(FILE *out, const char *key, double value) {
    put_statistic(out, (struct statistic){key, APP_ROUNDED, value});
}

#define PUT_TOTAL(member) (put_key(out, #member), fprintf(out, "%" PRId64, stats->member))

static void put_stats(FILE *out, const invocation *s, const cleave_stats *stats) {
    fputs("{\n  \"command\": ", out);
    put_string(out, s->arguments.command->name);
    put_key(out, "version");
    put_string(out, cleave_version());
    put_key(out, "devices");
    for (int d = 0; d < cleave_device_count(s->app.runtime); d++) {
        fputs(d == 0 ? "[" : ", ", out);
        put_string(out, device_name(s->app.runtime, d));
    }
    fputs("]", out);
    put_number(out, "ranks", cleave_rank_count(s->app.runtime));
    put_key(out, "policy");
    put_string(out, app_text(&s->app, "--policy"));
    put_number(out, "seconds", s->seconds);
    put_number(out, "repeats", (double)s->app.repeat);
    for (int i = 0; i < s->statistic_count; i++)
        put_statistic(out, s->statistics[i]);
    PUT_TOTAL(tasks);
    PUT_TOTAL(bytes_to_device);
    PUT_TOTAL(bytes_to_host);
    PUT_TOTAL(bytes_between_devices);
    PUT_TOTAL(bytes_between_ranks);
    PUT_TOTAL(bytes_within_devices);
    PUT_TOTAL(bytes_staged);
    PUT_TOTAL(broadcasts);
    PUT_TOTAL(evictions);
    PUT_TOTAL(peak_device_bytes);
    PUT_TOTAL(peak_process_bytes);
    PUT_TOTAL(host_waits);
    PUT_TOTAL(host_fallbacks);
    fputs("\n}\n", out);
}

cleave_status report_stats(const invocation *s, const cleave_stats *stats, cleave_file *file) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (out)
        put_stats(out, s, stats);
    bool complete = out && !ferror(out);
    if (out)
        complete &= fclose(out) == 0;
    cleave_status status = complete && text ? cleave_file_write(file, text, size)
                                            : cleave_fail(CLEAVE_ERR_MEMORY, "out of host memory");
    free(text);
    return status;
}

static void print_devices(FILE *out, const cleave_runtime *rt) {
    static const struct {
        cleave_device_kind kind;
        const char *noun;
    } kinds[] = {{CLEAVE_DEVICE_EMU, "emulated device"}, {CLEAVE_DEVICE_CUDA, "CUDA device"}};
    int hosts = __builtin_popcountll(cleave_devices_of_kind(rt, CLEAVE_DEVICE_HOST));
    bool is_first = hosts == 0;
    fputs(is_first ? "" : hosts == 1 ? "the host" : "the hosts", out);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        int count = __builtin_popcountll(cleave_devices_of_kind(rt, kinds[i].kind));
        if (count > 0)
            fprintf(out, "%s%d %s%s", is_first ? "" : " and ", count, kinds[i].noun,
                    count == 1 ? "" : "s");
        is_first &= count == 0;
    }
}

/* The line is the result of a run that has no other; beside another it is only a message. */
void report_summary(const invocation *s, const cleave_stats *stats) {
    FILE *out = s->uses_stdout ? stderr : stdout;
    fprintf(out, "%s: %s; ", s->arguments.command->name, s->checked);
    if (s->seconds < 1)
        fprintf(out, "%.3f ms on ", s->seconds * 1e3);
    else
        fprintf(out, "%.3f s on ", s->seconds);
    print_devices(out, s->app.runtime);
    bool spans_ranks = cleave_rank_count(s->app.runtime) > 1;
    if (spans_ranks)
        fprintf(out, " of %d ranks", cleave_rank_count(s->app.runtime));
    fprintf(out, "; moved %s to devices, %s between them, %s to the host",
            app_bytes(stats->bytes_to_device).text, app_bytes(stats->bytes_between_devices).text,
            app_bytes(stats->bytes_to_host).text);
    if (spans_ranks)
        fprintf(out, ", %s between ranks", app_bytes(stats->bytes_between_ranks).text);
    fputc('\n', out);
}
