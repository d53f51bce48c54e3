/* Prints datetimes in ISO 8601, and time spans with their unit. */
#include "time_text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* The calendar repeats after 400 years, so the C library need only know one such cycle. */
#define CYCLE_MONTHS 4800
#define CYCLE_SECONDS ((int64_t)146097 * 86400)

/* Wide enough for any count of any unit. */
__extension__ typedef __int128 wide;

static const struct unit {
    const char *code, *name;
    int shown; /* the characters after the year, up to the seconds */
    int months, seconds, decimals;
} units[] = {{"Y]", "years", 0, 12},
             {"M]", "months", 3, 1},
             {"W]", "weeks", 6, 0, 7 * 86400},
             {"D]", "days", 6, 0, 86400},
             {"h]", "hours", 9, 0, 3600},
             {"m]", "minutes", 12, 0, 60},
             {"s]", "seconds", 15, 0, 1},
             {"ms]", "milliseconds", 15, 0, 1, 3},
             {"us]", "microseconds", 15, 0, 1, 6},
             {"ns]", "nanoseconds", 15, 0, 1, 9},
             {"ps]", "picoseconds", 15, 0, 1, 12},
             {"fs]", "femtoseconds", 15, 0, 1, 15},
             {"as]", "attoseconds", 15, 0, 1, 18},
             {NULL, "generic time units"}};

/* Leaves the quotient, rounded down, and returns the remainder. */
static int64_t split(wide *value, int64_t divisor) {
    wide rest = (*value % divisor + divisor) % divisor;
    *value = (*value - rest) / divisor;
    return (int64_t)rest;
}

static void print_integer(app *a, wide value, int width) {
    const int64_t low = 1000000000000000000;
    int64_t high = (int64_t)(value / low), rest = (int64_t)(value % low);
    if (high == 0)
        app_print(a, "%0*" PRId64, width, rest);
    else
        app_print(a, "%" PRId64 "%018" PRId64, high, rest < 0 ? -rest : rest);
}

static void print_date(app *a, const struct unit *unit, wide count) {
    int64_t per_second = 1;
    for (int i = 0; i < unit->decimals; i++)
        per_second *= 10;
    int64_t fraction = split(&count, per_second);
    wide cycles = count * (unit->months + unit->seconds);
    time_t within = split(&cycles, unit->months ? CYCLE_MONTHS : CYCLE_SECONDS);
    struct tm date = {0};
    if (unit->months)
        date = (struct tm){.tm_year = 70 + (int)(within / 12), .tm_mon = (int)(within % 12)};
    else
        gmtime_r(&within, &date);
    char text[32];
    strftime(text, sizeof text, "-%m-%dT%H:%M:%S", &date);
    print_integer(a, 400 * cycles + 1900 + date.tm_year, 4);
    app_print(a, "%.*s", unit->shown, text);
    if (unit->decimals > 0)
        app_print(a, ".%0*" PRId64, unit->decimals, fraction);
}

void print_time(app *a, const cleave_dtype *dtype, int64_t count) {
    char *code = strchr(cleave_dtype_code(dtype), '[');
    long multiple = code ? strtol(code + 1, &code, 10) : 0;
    wide total = (wide)count * (multiple > 0 ? multiple : 1);
    const struct unit *unit = units;
    while (unit->code && (!code || strcmp(unit->code, code) != 0))
        unit++;
    if (count == INT64_MIN) {
        app_print(a, "NaT");
    } else if (unit->code && cleave_dtype_kind(dtype) == CLEAVE_KIND_DATETIME) {
        print_date(a, unit, total);
    } else {
        print_integer(a, total, 1);
        app_print(a, " %s", unit->name);
    }
}
