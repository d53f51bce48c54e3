/* C++ builders of kernels, cuts, arguments, tasks and options. cleave.hpp has their rules. */
#ifndef CLEAVE_TASK_BUILDERS_HPP
#define CLEAVE_TASK_BUILDERS_HPP

#include <cleave/owners.hpp>
#include <cleave/spec_builders.hpp>

namespace cleave {

/* A kernel with these variants, of which one may be null. `name` must outlive the runtime. */
constexpr cleave_kernel kernel(const char *name, cleave_kernel_function cpu,
                               cleave_kernel_function cuda = nullptr) {
    cleave_kernel result = sized<cleave_kernel>();
    result.name = name;
    result.cpu = cpu;
    result.cuda = cuda;
    return result;
}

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
    CLEAVE_DETAIL_SETTER(cleave_device_range, device_range);
    CLEAVE_DETAIL_SETTER(cleave_device_range, home_range);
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

#endif
