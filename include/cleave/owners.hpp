/* C++ owners of runtimes, arrays, futures and the other handles. Include cleave.hpp.
 *
 * An owner starts empty, can be moved but not copied, and destroys what it holds. It converts to
 * the C handle, and out() gives the pointer through which a C function fills it. Declare a runtime
 * before the owners of what is in it.
 *
 * A destructor waits where the C function does. It drops that function's status, and leaves
 * cleave_error_message() as it was. To see the status, call reset() first. */
#ifndef CLEAVE_OWNERS_HPP
#define CLEAVE_OWNERS_HPP

#include <cleave/cleave.h>

#include <cstdio>
#include <type_traits>
#include <utility>

namespace cleave_detail {

/* A destructor may run while a failure is being returned, whose message must last. */
template <typename Clean>
void quietly(Clean clean) noexcept {
    char message[512];
    (void)std::snprintf(message, sizeof message, "%s", cleave_error_message());
    if (clean() != CLEAVE_OK)
        (void)cleave_fail(CLEAVE_ERR_TASK, "%s", message);
}

template <typename T, void (*destroy)(T *)>
cleave_status always_ok(T *handle) {
    destroy(handle);
    return CLEAVE_OK;
}

inline cleave_status end_group(cleave_group *group) {
    return cleave_group_end(group, CLEAVE_OK);
}

} // namespace cleave_detail

namespace cleave {

/* Owns a `T *`, which it ends with `destroy`. */
template <typename T, cleave_status (*destroy)(T *)>
class owner {
  public:
    /* Holds nothing, or takes over a handle. */
    owner() noexcept = default;
    explicit owner(T *handle) noexcept : handle_(handle) {}

    /* Leaves `other` empty. */
    owner(owner &&other) noexcept : handle_(other.release()) {}
    owner &operator=(owner &&other) noexcept {
        owner old(std::exchange(handle_, other.release()));
        return *this;
    }

    /* Destroys what it holds. */
    ~owner() {
        if (handle_)
            cleave_detail::quietly([this] { return reset(); });
    }

    /* The handle, or null. A temporary owner does not convert, since its handle would dangle. */
    T *get() const noexcept {
        return handle_;
    }
    operator T *() const &noexcept {
        return handle_;
    }
    operator T *() const && = delete;
    T *operator->() const noexcept {
        return handle_;
    }

    /* Destroys what it holds, and gives the pointer through which a C function fills it. So the
     * old handle cannot be an input of the same call. */
    T **out() &noexcept {
        *this = owner();
        return &handle_;
    }

    /* Destroys what it holds, and returns the status of that. It is then empty in any case. */
    cleave_status reset() noexcept {
        return handle_ ? destroy(release()) : CLEAVE_OK;
    }

    /* Gives the handle up, for the caller to destroy. */
    T *release() noexcept {
        return std::exchange(handle_, nullptr);
    }

  private:
    T *handle_ = nullptr;
};

/* From cleave_runtime_create. Destroying it waits for every task. */
using runtime = owner<cleave_runtime, cleave_runtime_destroy>;

/* From cleave_stream_create or cleave_stream_adopt. Destroying it waits for its work. */
using stream = owner<cleave_stream, cleave_stream_destroy>;

/* From cleave_group_begin. To wait for it too, call cleave_group_wait(group.release()). */
using group = owner<cleave_group, cleave_detail::end_group>;

/* From cleave_record. */
using recording =
    owner<cleave_recording, cleave_detail::always_ok<cleave_recording, cleave_recording_destroy>>;

/* From cleave_dtype_parse, cleave_dtype_subarray or cleave_dtype_record. */
using dtype =
    owner<const cleave_dtype, cleave_detail::always_ok<const cleave_dtype, cleave_dtype_release>>;

/* From cleave_acquire: the host's access to a view. */
using acquired =
    owner<const cleave_buffer, cleave_detail::always_ok<const cleave_buffer, cleave_release>>;

/* Owns a reference to a future. Destroying it does not wait, and the work goes on. */
class future {
  public:
    /* Holds nothing, or takes over a reference. */
    future() noexcept = default;
    explicit future(cleave_future *handle) noexcept : handle_(handle), known_(handle) {}

    /* Leaves `other` empty. */
    future(future &&other) noexcept : future(other.release()) {}
    future &operator=(future &&other) noexcept {
        cleave_future *taken = other.release();
        reset();
        handle_ = known_ = taken;
        return *this;
    }

    /* Drops the reference. */
    ~future() {
        reset();
    }

    /* The handle, or null. A temporary owner does not convert, since its handle would dangle. */
    operator cleave_future *() const &noexcept {
        return handle_;
    }
    operator cleave_future *() const && = delete;

    /* The pointer through which a C function fills it. The future that it holds stays valid through
     * that call, so the new work may come after it; and it stays held if the call fails. */
    cleave_future **out() &noexcept {
        drop_replaced();
        return &handle_;
    }

    /* As cleave_future_wait. */
    cleave_status wait() const noexcept {
        return cleave_future_wait(handle_);
    }

    /* As cleave_future_get, with the size of `result`. */
    template <typename T>
    cleave_status get(T &result) const noexcept {
        static_assert(std::is_trivially_copyable_v<T>, "a task's result is copied as bytes");
        return cleave_future_get(handle_, &result, sizeof result);
    }

    /* As cleave_future_ready. */
    bool ready() const noexcept {
        return cleave_future_ready(handle_);
    }

    /* Drops the reference. */
    void reset() noexcept {
        cleave_future_release(release());
    }

    /* Gives the reference up, for the caller to release. */
    cleave_future *release() noexcept {
        drop_replaced();
        known_ = nullptr;
        return std::exchange(handle_, nullptr);
    }

  private:
    void drop_replaced() noexcept {
        if (known_ != handle_)
            cleave_future_release(std::exchange(known_, handle_));
    }

    cleave_future *handle_ = nullptr;
    cleave_future *known_ = nullptr; /* what `handle_` was before a C function last wrote it */
};

/* Owns an array, and converts to a view of it. No scope (scope.h) destroys that array. */
class array {
  public:
    /* What out() returns. It converts to `cleave_view *`, for a call in the same statement. */
    class output {
      public:
        /* Notes what the owner holds. */
        explicit output(array &target) noexcept : view_(target.view_), old_(target.view_) {}
        output(const output &) = delete;
        output &operator=(const output &) = delete;

        /* If the call has made a new array, destroys the old one. */
        ~output() {
            if (cleave_detach(view_).array != old_.array)
                destroy_quietly(old_);
        }

        /* The owner's view. */
        operator cleave_view *() &&noexcept {
            return &view_;
        }

      private:
        cleave_view &view_;
        cleave_view old_;
    };

    /* Holds nothing. */
    array() noexcept = default;

    /* Takes over the view's array, as from cleave_new_like. An error in the view stays in it. */
    explicit array(cleave_view view) noexcept : view_(cleave_detach(view)) {}

    /* Creates an array. As with cleave_new_array, a failure goes to the call that uses it. */
    array(cleave_runtime *rt, const cleave_array_spec *spec) noexcept
        : array(cleave_new_array(rt, spec)) {}

    /* Leaves `other` empty. */
    array(array &&other) noexcept : view_(other.release()) {}
    array &operator=(array &&other) noexcept {
        destroy_quietly(std::exchange(view_, other.release()));
        return *this;
    }

    /* Destroys the array. */
    ~array() {
        destroy_quietly(view_);
    }

    /* The view. A temporary owner does not convert, since its array would be gone. */
    operator const cleave_view &() const &noexcept {
        return view_;
    }
    operator const cleave_view &() const && = delete;
    const cleave_view *operator->() const noexcept {
        return &view_;
    }

    /* Whether it holds an array. */
    explicit operator bool() const noexcept {
        return view_.array && view_.status == CLEAVE_OK;
    }

    /* For a C function's output. An operation writes to the array that the owner holds, and gives
     * an empty owner a new one. A function that always creates one replaces the owner's. */
    output out() &noexcept {
        return output(*this);
    }

    /* Destroys the array, and returns the status of that. It is then empty in any case. */
    cleave_status reset() noexcept {
        return cleave_array_destroy(release());
    }

    /* Gives the array up, for the caller to destroy. */
    cleave_view release() noexcept {
        return std::exchange(view_, cleave_view{});
    }

  private:
    static void destroy_quietly(const cleave_view &view) noexcept {
        if (view.array)
            cleave_detail::quietly([&] { return cleave_array_destroy(view); });
    }

    cleave_view view_{};
};

} // namespace cleave

#endif
