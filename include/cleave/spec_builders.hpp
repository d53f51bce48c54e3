/* C++ builders of a runtime's settings, array specs and layouts. cleave.hpp has their rules. */
#ifndef CLEAVE_SPEC_BUILDERS_HPP
#define CLEAVE_SPEC_BUILDERS_HPP

#include <cleave/array.h>
#include <cleave/detail/builder.hpp>

namespace cleave {

/* A zeroed C struct with its `size` set, for those that have no builder, such as cleave_stats. */
template <typename T>
constexpr T sized() {
    T result{};
    result.size = sizeof result;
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
    CLEAVE_DETAIL_SETTER(const void *, communicator);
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
    CLEAVE_DETAIL_SETTER(cleave_device_range, device_range);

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

} // namespace cleave

#endif
