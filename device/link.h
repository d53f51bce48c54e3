/* How fast bytes move between two devices' memories: nominal speeds, and those that a sample of the
 * real copies has shown. */
#ifndef CLEAVE_DEVICE_LINK_H
#define CLEAVE_DEVICE_LINK_H

#include "device/device.h"

/* How long a copy should take, at the measured speed once there is one. */
double link_seconds(const device *to, const device *from, int64_t bytes);

/* From the kind of link alone, for choices that must be the same in every run. */
double link_nominal_speed(const device *to, const device *from);

/* Counts a copy, and says whether to time it for link_record. */
bool link_wants_sample(const transfer *t);
void link_record(device *to, const device *from, int64_t bytes, double seconds);

/* Bytes a second: what this run has measured, or 0; and what an earlier one did. */
double link_measured_speed(const device *to, const device *from);
void link_assume(device *to, const device *from, double speed);

#endif
