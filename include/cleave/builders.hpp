/* C++ builders of tasks, arguments, cuts, array specs and options. Include cleave.hpp.
 *
 * A builder's methods have the names of the C struct's members. They may be chained, in any order,
 * and a later call replaces what an earlier one set. The builder converts to the pointer that the C
 * functions take, which is valid until it changes or is destroyed.
 *
 * A builder copies the lists, strings, parameters and views that it is given, so it may be kept,
 * copied and returned. It does not keep kernels, arrays, dtypes, futures, streams or groups alive.
 * Its mistakes are reported by the call that uses it. Only std::bad_alloc is thrown. */
#ifndef CLEAVE_BUILDERS_HPP
#define CLEAVE_BUILDERS_HPP

#include <cleave/owners.hpp>

#include <algorithm>
#include <memory>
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

namespace cleave {

/* A zeroed C struct with its `size` set, for those that have no builder, such as cleave_stats. */
template <typename T>
constexpr T sized() {
    T result{};
    result.size = sizeof result;
    return result;
}

/* A kernel with these variants, of which one may be null. `name` must outlive the runtime. */
constexpr cleave_kernel kernel(const char *name, cleave_kernel_function cpu,
                               cleave_kernel_function cuda = nullptr) {
    cleave_kernel result = sized<cleave_kernel>();
    result.name = name;
    result.cpu = cpu;
    result.cuda = cuda;
    return result;
}

/* Builds a cleave_config, for cleave_runtime_create. */
class config {
    using self = config;

  public:
    /* Sets that member of cleave_config. */
    self &devices(const char *list) {
        c_.devices = devices_.hold_text(list);
        return *this;
    }
    self &policy(const char *name) {
        c_.policy = policy_.hold_text(name);
        return *this;
    }
    self &ranks(const char *mode) {
        c_.ranks = ranks_.hold_text(mode);
        return *this;
    }
    CLEAVE_DETAIL_SETTER(cleave_placer, placer);
    CLEAVE_DETAIL_SETTER(void *, placer_context);
    CLEAVE_DETAIL_SETTER(int64_t, device_memory);
    CLEAVE_DETAIL_SETTER(int64_t, workers);
    CLEAVE_DETAIL_SETTER(int64_t, window);
    CLEAVE_DETAIL_FLAG(check);
    CLEAVE_DETAIL_FLAG(strict_check);

    /* The C struct. */
    operator const cleave_config *() const noexcept {
        return &c_;
    }

  private:
    cleave_config c_ = sized<cleave_config>();
    cleave_detail::storage devices_, policy_, ranks_;
};

/* Builds a cleave_layout, for array_spec::layout. */
class layout {
    using self = layout;

  public:
    /* Sets that member of cleave_layout. */
    CLEAVE_DETAIL_SETTER(int, axis);
    CLEAVE_DETAIL_FLAG(replicated);
    CLEAVE_DETAIL_SETTER(int64_t, parts);
    CLEAVE_DETAIL_SETTER(int64_t, block);
    CLEAVE_DETAIL_SETTER(cleave_devices, devices);
    CLEAVE_DETAIL_SETTER(int64_t, grid_axes);
    self &tile(int64_t rows, int64_t columns) {
        c_.tile[0] = rows;
        c_.tile[1] = columns;
        return *this;
    }
    self &balance(cleave_view offsets) {
        c_.balance = balance_.hold_one(offsets);
        return *this;
    }

    /* Sets `shares`, and `parts` to their number. */
    self &shares(std::vector<cleave_share> list) {
        c_.parts = static_cast<int64_t>(list.size());
        c_.shares = shares_.hold(std::move(list));
        return *this;
    }

    /* Sets `grid` and `grid_axes`, as CLEAVE_GRID does. */
    template <typename... Integers, typename = cleave_detail::if_integers<Integers...>>
    self &grid(Integers... blocks) {
        c_.grid_axes = sizeof...(blocks);
        c_.grid = grid_.hold<int64_t>({static_cast<int64_t>(blocks)...});
        return *this;
    }

  private:
    friend class array_spec;
    cleave_layout c_{};
    cleave_detail::storage shares_, grid_, balance_;
};

/* Builds a cleave_array_spec: array_spec(CLEAVE_FLOAT64).shape(rows, columns). */
class array_spec {
    using self = array_spec;

  public:
    /* An array of this dtype, so far without dimensions. */
    explicit array_spec(const cleave_dtype *element = nullptr) noexcept {
        c_.dtype = element;
    }

    /* Sets `shape` and `ndim`, from integers of any types or from a vector. */
    template <typename... Integers, typename = cleave_detail::if_integers<Integers...>>
    self &shape(Integers... lengths) {
        c_.ndim = sizeof...(lengths);
        cleave_detail::set_each(c_.shape, lengths...);
        return *this;
    }
    self &shape(const std::vector<int64_t> &lengths) {
        c_.ndim = static_cast<int>(lengths.size());
        std::copy_n(lengths.begin(), std::min(c_.ndim, CLEAVE_MAX_DIMS), c_.shape);
        return *this;
    }

    /* Sets that member of cleave_array_spec. */
    self &name(const char *text) {
        c_.name = name_.hold_text(text);
        return *this;
    }
    self &layout(const cleave::layout &split) {
        layout_ = split;
        c_.layout = split.c_;
        return *this;
    }
    CLEAVE_DETAIL_SETTER(const cleave_dtype *, dtype);
    CLEAVE_DETAIL_FLAG(fortran_order);
    CLEAVE_DETAIL_SETTER(cleave_host_memory, host_memory);
    CLEAVE_DETAIL_SETTER(int64_t, padding);

    /* Sets `release` and `release_context`. */
    self &release(void (*callback)(void *), void *context) {
        c_.release = callback;
        c_.release_context = context;
        return *this;
    }

    /* The C struct. */
    operator const cleave_array_spec *() const noexcept {
        return &c_;
    }

  private:
    cleave_array_spec c_ = sized<cleave_array_spec>();
    cleave::layout layout_;
    cleave_detail::storage name_;
};

/* Builds a cleave_cut, for arg::cut. */
class cut {
    using self = cut;

  public:
    /* Sets that member of cleave_cut. */
    CLEAVE_DETAIL_FLAG(whole);
    CLEAVE_DETAIL_SETTER(int64_t, halo);
    CLEAVE_DETAIL_SETTER(cleave_boundary, boundary);
    CLEAVE_DETAIL_SETTER(int64_t, finer);
    CLEAVE_DETAIL_SETTER(int64_t, coarser);
    CLEAVE_DETAIL_FLAG(is_offsets);
    self &offsets(cleave_view view) {
        c_.offsets = offsets_.hold_one(view);
        return *this;
    }

    /* Sets that member of cleave_cut, from a value for each of the first axes. */
    template <typename... Integers, typename = cleave_detail::if_integers<Integers...>>
    self &before(Integers... widths) {
        cleave_detail::set_each(c_.before, widths...);
        return *this;
    }
    template <typename... Integers, typename = cleave_detail::if_integers<Integers...>>
    self &after(Integers... widths) {
        cleave_detail::set_each(c_.after, widths...);
        return *this;
    }
    template <typename... Boundaries>
    self &boundaries(cleave_boundary first, Boundaries... others) {
        cleave_detail::set_each(c_.boundaries, first, cleave_boundary{others}...);
        return *this;
    }
    template <typename... Integers, typename = cleave_detail::if_integers<Integers...>>
    self &finer_along(Integers... ratios) {
        cleave_detail::set_each(c_.finer_along, ratios...);
        return *this;
    }
    template <typename... Integers, typename = cleave_detail::if_integers<Integers...>>
    self &coarser_along(Integers... ratios) {
        cleave_detail::set_each(c_.coarser_along, ratios...);
        return *this;
    }

  private:
    friend class arg;
    cleave_cut c_ = sized<cleave_cut>();
    cleave_detail::storage offsets_;
};

/* Builds a cleave_arg, for task::args. Start from cleave::in or the like. */
class arg {
    using self = arg;

  public:
    /* From what a C function gives, such as cleave_scratch. Its index and cut are copied. */
    arg(const cleave_arg &plain) : c_(plain) {
        if (plain.index)
            indexed(*plain.index, plain.index_axis);
        if (plain.cut) {
            cleave::cut copy;
            copy.c_ = *plain.cut;
            cut(plain.cut->offsets ? copy.offsets(*plain.cut->offsets) : copy);
        }
    }

    /* As cleave_cut_as. */
    self &cut(const cleave::cut &how) {
        c_ = cleave_cut_as(c_, &cut_.hold_one(how)->c_);
        return *this;
    }

    /* As cleave_indexed. */
    self &indexed(cleave_view index, int axis = 0) {
        c_ = cleave_indexed(c_, index_.hold_one(index), axis);
        return *this;
    }

    /* As cleave_halo. */
    self &halo(int64_t width) {
        c_ = cleave_halo(c_, width);
        return *this;
    }

    /* As cleave_shared. */
    self &shared() {
        c_ = cleave_shared(c_);
        return *this;
    }

    /* As cleave_on. */
    self &on(int device) {
        c_ = cleave_on(device, c_);
        return *this;
    }

    /* As cleave_for_children. */
    self &for_children() {
        c_ = cleave_for_children(c_);
        return *this;
    }

  private:
    friend class task;
    cleave_arg c_;
    cleave_detail::storage cut_, index_;
};

/* As cleave_in. */
inline arg in(cleave_view view) {
    return cleave_in(view);
}

/* As cleave_out. */
inline arg out(cleave_view view) {
    return cleave_out(view);
}

/* As cleave_inout. */
inline arg inout(cleave_view view) {
    return cleave_inout(view);
}

/* As cleave_commute. */
inline arg commute(cleave_view view) {
    return cleave_commute(view);
}

/* Builds a cleave_task, for cleave_submit or cleave_launch. */
class task {
    using self = task;

  public:
    /* A task without a kernel, which only brings its arguments to their devices. */
    task() = default;

    /* A task of this kernel, which may not be a temporary. */
    explicit task(const cleave_kernel &what) noexcept {
        c_.kernel = &what;
    }
    task(const cleave_kernel &&) = delete;

    /* Sets `args` and `arg_count`, from any mix of arg and cleave_arg, or from a vector. */
    template <typename... Args>
    self &args(const arg &first, const Args &...others) {
        return args(std::vector<arg>{first, others...});
    }
    self &args(std::vector<arg> list) {
        std::vector<cleave_arg> plain;
        plain.reserve(list.size());
        for (const arg &each : list)
            plain.push_back(each.c_);
        c_.arg_count = static_cast<int>(list.size());
        c_.args = plain_args_.hold(std::move(plain));
        args_.hold(std::move(list));
        return *this;
    }

    /* Sets `params` and `params_size` from a copy of `object`. */
    template <typename T>
    self &params(const T &object) {
        static_assert(std::is_trivially_copyable_v<T>, "a task's parameters are copied as bytes");
        const char *bytes = reinterpret_cast<const char *>(std::addressof(object));
        c_.params = params_.hold(std::vector<char>(bytes, bytes + sizeof object));
        c_.params_size = sizeof object;
        return *this;
    }

    /* Sets `after` and `after_count`, from futures or from a vector. Empty ones are ignored. */
    template <typename... Futures>
    self &after(cleave_future *first, Futures &&...others) {
        return after(std::vector<cleave_future *>{first, std::forward<Futures>(others)...});
    }
    self &after(std::vector<cleave_future *> list) {
        c_.after_count = static_cast<int64_t>(list.size());
        c_.after = after_.hold(std::move(list));
        return *this;
    }

    /* Sets that member of cleave_task. */
    CLEAVE_DETAIL_SETTER(int, priority);
    CLEAVE_DETAIL_SETTER(size_t, result_size);
    CLEAVE_DETAIL_SETTER(cleave_devices, devices);
    CLEAVE_DETAIL_SETTER(cleave_devices, home);
    CLEAVE_DETAIL_FLAG(on_host);
    CLEAVE_DETAIL_SETTER(cleave_stream *, stream);
    CLEAVE_DETAIL_SETTER(cleave_group *, group);

    /* The C struct. */
    operator const cleave_task *() const noexcept {
        return &c_;
    }

  private:
    cleave_task c_ = sized<cleave_task>();
    cleave_detail::storage args_, plain_args_, params_, after_;
};

/* Builds a cleave_options, for an operation, a group or a kernel's launcher. */
class options {
    using self = options;

  public:
    /* Sets `after` and `after_count`, from futures or from a vector. Empty ones are ignored. */
    template <typename... Futures>
    self &after(cleave_future *first, Futures &&...others) {
        return after(std::vector<cleave_future *>{first, std::forward<Futures>(others)...});
    }
    self &after(std::vector<cleave_future *> list) {
        c_.after_count = static_cast<int64_t>(list.size());
        c_.after = after_.hold(std::move(list));
        return *this;
    }

    /* Each call that gets these options puts its future in `target`, in place of the last one. */
    self &done(future &target) {
        done_ = &target;
        c_.done = target.out();
        return *this;
    }

    /* Sets that member of cleave_options. */
    CLEAVE_DETAIL_SETTER(cleave_stream *, stream);
    CLEAVE_DETAIL_SETTER(cleave_group *, group);
    CLEAVE_DETAIL_SETTER(int, priority);
    CLEAVE_DETAIL_FLAG(no_plan_cache);
    CLEAVE_DETAIL_FLAG(any_order);
    CLEAVE_DETAIL_FLAG(keep_dims);
    CLEAVE_DETAIL_FLAG(exclusive);
    CLEAVE_DETAIL_FLAG(descending);
    CLEAVE_DETAIL_FLAG(right);
    CLEAVE_DETAIL_SETTER(double, correction);
    self &seed_array(cleave_view view) {
        c_.seed_array = seed_array_.hold_one(view);
        return *this;
    }

    /* The C struct. With done(), convert afresh for each call, or futures leak. */
    operator const cleave_options *() const noexcept {
        if (done_)
            done_->out();
        return &c_;
    }

  private:
    cleave_options c_ = sized<cleave_options>();
    future *done_ = nullptr;
    cleave_detail::storage after_, seed_array_;
};

} // namespace cleave

#undef CLEAVE_DETAIL_SETTER
#undef CLEAVE_DETAIL_FLAG

#endif
