/* What the C++ builders are made of. None of this is for programs to use. */
#ifndef CLEAVE_DETAIL_BUILDER_HPP
#define CLEAVE_DETAIL_BUILDER_HPP

#include <cleave/status.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <type_traits>
#include <vector>

namespace cleave_detail {

/* What a member of a C struct points to. It never changes, so copies of a builder share it. */
class storage {
  public:
    template <typename T>
    const T *hold(std::vector<T> items) {
        auto held = std::make_shared<const std::vector<T>>(std::move(items));
        held_ = held;
        return held->data();
    }
    template <typename T>
    const T *hold_one(const T &item) {
        auto held = std::make_shared<const T>(item);
        held_ = held;
        return held.get();
    }
    const char *hold_text(const char *text) {
        return text ? hold(std::vector<char>(text, text + std::strlen(text) + 1)) : nullptr;
    }

  private:
    std::shared_ptr<const void> held_;
};

template <typename... T>
using if_integers = std::enable_if_t<((std::is_integral_v<T> || std::is_enum_v<T>)&&...)>;

template <typename T, typename... Values>
void set_each(T (&member)[CLEAVE_MAX_DIMS], Values... values) {
    static_assert(sizeof...(values) <= CLEAVE_MAX_DIMS, "there are more values than axes");
    const T all[CLEAVE_MAX_DIMS] = {static_cast<T>(values)...};
    std::copy_n(all, CLEAVE_MAX_DIMS, member);
}

} // namespace cleave_detail

/* clang-format off */
#define CLEAVE_DETAIL_SETTER(type, name) self &name(type value) { c_.name = value; return *this; }
#define CLEAVE_DETAIL_FLAG(name) self &name(bool value = true) { c_.name = value; return *this; }
/* clang-format on */

#endif
