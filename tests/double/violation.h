/* How every part of the double reports a broken rule. */
#ifndef CLEAVE_TESTS_DOUBLE_VIOLATION_H
#define CLEAVE_TESTS_DOUBLE_VIOLATION_H

namespace cuda_double {

/* Prints the rule that was broken, and ends the process. */
[[noreturn]] void violation(const char *rule, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

} // namespace cuda_double

#endif
