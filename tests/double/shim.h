/* Included before a .cu file, so that a C++ compiler takes it and its kernels run on the
 * double. Threads switch only at barriers and warp functions, so plain code is atomic. */
#ifndef CLEAVE_TESTS_DOUBLE_SHIM_H
#define CLEAVE_TESTS_DOUBLE_SHIM_H

#pragma GCC system_header

#include "tests/double/double.h"
#include "tests/double/grid.h"
#include "tests/double/violation.h"

#include <cuda_runtime.h>

#include <math.h>
#include <string.h>

#undef __shared__
#undef __launch_bounds__
#undef __grid_constant__
#define __shared__ static
#define __launch_bounds__(...)
#define __grid_constant__
#define __noinline__

#define CLEAVE_CUDA_ENQUEUE(call, config, ...) cuda_double::launch_kernel(config, __VA_ARGS__)

/* The same templates in files that nvcc compiled launch in another way. */
#define cleave_cuda_launch_shared cleave_cuda_launch_shared_as_cxx
#define cleave_cuda_launch cleave_cuda_launch_as_cxx
#define cleave_cuda_each cleave_cuda_each_as_cxx

constexpr int warpSize = 32;

namespace cuda_double {

template <typename T>
struct same {
    using type = T;
};

/* The arguments take the types of the kernel's parameters, as in a real launch. */
template <typename... Params>
cudaError_t launch_kernel(const cudaLaunchConfig_t *config, void (*kernel)(Params...),
                          typename same<Params>::type... args) {
    auto thread = [=] { kernel(args...); };
    return launch(
        config, [](void *closure) { (*static_cast<decltype(thread) *>(closure))(); }, &thread,
        sizeof thread);
}

template <typename To, typename From>
To bits_as(From value) {
    To result = {};
    memcpy(&result, &value, sizeof value < sizeof result ? sizeof value : sizeof result);
    return result;
}

/* A source outside the caller's segment of the warp means the caller itself. */
template <typename T>
T shuffle(unsigned mask, T value, int source, int width) {
    static_assert(sizeof value <= sizeof(uint64_t), "a shuffle moves at most eight bytes");
    unsigned lane = lane_number();
    unsigned from = source >= 0 && source < width ? lane - lane % width + source : lane;
    return bits_as<T>(warp_meet(warp_step::shuffle, mask, bits_as<uint64_t>(value), from));
}

template <typename T, typename Update>
T replace(T *address, Update update) {
    T old = *address;
    *address = update(old);
    return old;
}

} // namespace cuda_double

inline void __syncthreads() {
    cuda_double::block_barrier(false);
}

inline int __syncthreads_count(int vote) {
    return cuda_double::block_barrier(vote);
}

inline int __syncthreads_or(int vote) {
    return __syncthreads_count(vote) > 0;
}

inline int __syncthreads_and(int vote) {
    return !__syncthreads_or(!vote);
}

[[noreturn]] inline void __trap() {
    cuda_double::violation("kernel", "a kernel reached trap");
}

inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __threadfence_system() {}

inline void __syncwarp(unsigned mask = ~0u) {
    cuda_double::warp_meet(cuda_double::warp_step::barrier, mask, 0);
}

inline unsigned __ballot_sync(unsigned mask, int vote) {
    return cuda_double::warp_meet(cuda_double::warp_step::ballot, mask, vote != 0);
}

inline int __any_sync(unsigned mask, int vote) {
    return __ballot_sync(mask, vote) != 0;
}

inline int __all_sync(unsigned mask, int vote) {
    return !__any_sync(mask, !vote);
}

/* Lanes never happen to run together here. */
inline unsigned __activemask() {
    return 1u << cuda_double::lane_number();
}

template <typename T>
unsigned __match_any_sync(unsigned mask, T value) {
    return cuda_double::warp_meet(cuda_double::warp_step::match, mask,
                                  cuda_double::bits_as<uint64_t>(value));
}

template <typename T>
T __shfl_sync(unsigned mask, T value, int source, int width = warpSize) {
    return cuda_double::shuffle(mask, value, source & (width - 1), width);
}

template <typename T>
T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
    return cuda_double::shuffle(mask, value, cuda_double::lane_number() % width - delta, width);
}

template <typename T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
    return cuda_double::shuffle(mask, value, cuda_double::lane_number() % width + delta, width);
}

template <typename T>
T __shfl_xor_sync(unsigned mask, T value, int flipped, int width = warpSize) {
    return cuda_double::shuffle(mask, value, cuda_double::lane_number() % width ^ flipped, width);
}

#define CUDA_DOUBLE_ATOMIC(name, update)                                                           \
    template <typename T>                                                                          \
    T name(T *address, typename cuda_double::same<T>::type value) {                                \
        return cuda_double::replace(address, [value](T old) { return T(update); });                \
    }                                                                                              \
    template <typename T>                                                                          \
    T name##_system(T *address, typename cuda_double::same<T>::type value) {                       \
        return name(address, value);                                                               \
    }

CUDA_DOUBLE_ATOMIC(atomicAdd, old + value)
CUDA_DOUBLE_ATOMIC(atomicSub, old - value)
CUDA_DOUBLE_ATOMIC(atomicExch, value)
CUDA_DOUBLE_ATOMIC(atomicMin, value < old ? value : old)
CUDA_DOUBLE_ATOMIC(atomicMax, value > old ? value : old)
CUDA_DOUBLE_ATOMIC(atomicAnd, (old & value))
CUDA_DOUBLE_ATOMIC(atomicOr, old | value)
CUDA_DOUBLE_ATOMIC(atomicXor, old ^ value)
CUDA_DOUBLE_ATOMIC(atomicInc, old >= value ? 0 : old + 1)

template <typename T>
T atomicCAS(T *address, typename cuda_double::same<T>::type expected,
            typename cuda_double::same<T>::type value) {
    return cuda_double::replace(address, [=](T old) { return old == expected ? value : old; });
}

template <typename T>
T __ldg(const T *address) {
    return *address;
}

template <typename T>
T __ldcs(const T *address) {
    return *address;
}

template <typename T>
void __stcs(T *address, typename cuda_double::same<T>::type value) {
    *address = value;
}

template <typename A, typename B>
auto min(A a, B b) {
    return b < a ? b : a;
}

template <typename A, typename B>
auto max(A a, B b) {
    return b > a ? b : a;
}

#define __popc(bits) __builtin_popcount(bits)
#define __popcll(bits) __builtin_popcountll(bits)
#define __ffs(bits) __builtin_ffs(bits)
#define __ffsll(bits) __builtin_ffsll(bits)
#define __umulhi(a, b) unsigned(uint64_t(unsigned(a)) * unsigned(b) >> 32)
#define __umul64hi(a, b) uint64_t(__uint128_t(uint64_t(a)) * uint64_t(b) >> 64)
#define __float_as_int(value) (cuda_double::bits_as<int, float>(value))
#define __float_as_uint(value) (cuda_double::bits_as<unsigned, float>(value))
#define __int_as_float(value) (cuda_double::bits_as<float, int>(value))
#define __uint_as_float(value) (cuda_double::bits_as<float, unsigned>(value))
#define __double_as_longlong(value) (cuda_double::bits_as<long long, double>(value))
#define __longlong_as_double(value) (cuda_double::bits_as<double, long long>(value))

inline int __clz(int bits) {
    return bits ? __builtin_clz(bits) : 32;
}

inline int __clzll(long long bits) {
    return bits ? __builtin_clzll(bits) : 64;
}

#endif
