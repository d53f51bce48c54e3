/* The units of datetimes and time spans, by NumPy's rules. */
#ifndef CLEAVE_CORE_TIME_UNIT_H
#define CLEAVE_CORE_TIME_UNIT_H

#include <cleave/dtype.h>

/* "Not a time", which is to times what NaN is to floats. NVRTC has no INT64_MIN. */
#define NAT ((int64_t)((uint64_t)1 << 63))

/* From long to short. A generic time takes the unit of whatever it meets. */
typedef enum time_base {
    TIME_GENERIC,
    TIME_YEAR,
    TIME_MONTH,
    TIME_WEEK,
    TIME_DAY
    /* and so on, down to attoseconds */
} time_base;

typedef struct time_unit {
    time_base base;
    int32_t multiple;
} time_unit;

static inline bool kind_is_time(cleave_kind kind) {
    return kind == CLEAVE_KIND_DATETIME || kind == CLEAVE_KIND_TIMEDELTA;
}

static inline bool dtype_is_time(const cleave_dtype *dtype) {
    return kind_is_time(cleave_dtype_kind(dtype));
}

/* Years and months, whose lengths vary. */
static inline bool time_unit_is_calendar(time_unit unit) {
    return unit.base == TIME_YEAR || unit.base == TIME_MONTH;
}

/* Reads what follows "M8" in a dtype's code: "" or "[25ms]". */
bool time_unit_parse(const char *text, time_unit *unit);

typedef struct time_code {
    char text[20];
} time_code;

/* The code that NumPy prints, such as "M8[25ms]", so that equal types have equal codes. */
time_code time_code_of(cleave_kind kind, time_unit unit);

/* The unit in which NumPy combines two others. */
time_unit time_unit_common(time_unit a, time_unit b);

typedef struct time_ratio {
    int64_t times, over;
} time_ratio;

/* How many of `to` make one `from`, in lowest terms; a year or a month has its mean length.
 * Neither is generic. Returns false if the two are too far apart for NumPy, or for 64 bits. */
bool time_unit_ratio(time_unit from, time_unit to, time_ratio *ratio);

#endif
