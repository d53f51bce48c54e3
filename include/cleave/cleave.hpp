/* Cleave for C++17, in .cpp and .cu files. docs/cxx.md is the guide.
 *
 * It adds to the C functions, and does not wrap them. Owners (owners.hpp) destroy what they hold,
 * and builders (spec_builders.hpp, task_builders.hpp) take the place of CLEAVE_TASK and the like.
 * Both convert to what the C functions take.
 *
 *     cleave::array roots;
 *     CLEAVE_TRY(cleave_sqrt(roots.out(), x, cleave::options().priority(1)));
 *     CLEAVE_TRY(cleave_launch(rt, cleave::task(shift).args(cleave::inout(roots)), nullptr));
 *
 * A builder's methods have the names of the C struct's members. They may be chained, in any order,
 * and a later call replaces what an earlier one set. The builder converts to the pointer that the C
 * functions take, which is valid until it changes or is destroyed.
 *
 * A builder copies the lists, strings, parameters and views that it is given, so it may be kept,
 * copied and returned. It does not keep kernels, arrays, dtypes, futures, streams or groups alive.
 * Its mistakes are reported by the call that uses it. Only std::bad_alloc is thrown. */
#ifndef CLEAVE_CLEAVE_HPP
#define CLEAVE_CLEAVE_HPP

#include <cleave/cleave.h>
#include <cleave/owners.hpp>
#include <cleave/spec_builders.hpp>
#include <cleave/task_builders.hpp>

#include <stdexcept>

/* Cleave's C++ classes. Several threads may read an object at once, or one may change it. */
namespace cleave {

#ifdef __cpp_exceptions
/* A failure as an exception. what() is the message that came with it. */
class error : public std::runtime_error {
  public:
    /* Takes the message of this thread's latest failure. */
    explicit error(cleave_status status)
        : std::runtime_error(cleave_error_message()), status_(status) {}

    /* What the call returned. */
    cleave_status status() const noexcept {
        return status_;
    }

  private:
    cleave_status status_;
};

/* Throws cleave::error unless `status` is CLEAVE_OK. An exception must not leave a kernel or any
 * other function that Cleave calls. */
inline void check(cleave_status status) {
    if (status != CLEAVE_OK)
        throw error(status);
}
#endif

} // namespace cleave

#endif
