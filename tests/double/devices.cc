/* The API of devices, peers and error texts. */
#include "tests/double/world.h"

#include <cstdio>
#include <utility>

using namespace cuda_double;

cudaError_t cudaGetDeviceCount(int *count) {
    api_call call(__func__, quick_call);
    if (call.w.gpu_count == 0) /* The count stays unwritten (C24). */
        return call.result(cudaErrorNoDevice);
    *count = call.w.gpu_count;
    return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int *version) {
    *version = CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int *version) {
    return cudaDriverGetVersion(version);
}

cudaError_t cudaInitDevice(int device, unsigned, unsigned) {
    api_call call(__func__, quick_call);
    DOUBLE_TRY(call.check_device(device));
    call.w.counts.contexts |= 1u << device;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
    api_call call(__func__, quick_call);
    DOUBLE_TRY(call.check_device(device));
    current_device = device;
    has_context = true;
    call.w.counts.contexts |= 1u << device;
    return cudaSuccess;
}

cudaError_t cudaGetDevice(int *device) {
    api_call call(__func__, quick_call);
    *device = current_device;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device) {
    api_call call(__func__, quick_call);
    DOUBLE_TRY(call.admit(CUDA_DOUBLE_FAIL_CALL));
    DOUBLE_TRY(call.check_device(device));
    *properties = {};
    snprintf(properties->name, sizeof properties->name, "CUDA test double (not a GPU)");
    properties->totalGlobalMem = call.w.gpu_bytes;
    properties->memPitch = INT32_MAX;
    properties->sharedMemPerBlock = plain_shared_bytes;
    properties->sharedMemPerBlockOptin = most_shared_bytes;
    properties->sharedMemPerMultiprocessor = most_shared_bytes + 1024;
    properties->l2CacheSize = 50 << 20;
    properties->memoryPoolsSupported = call.w.has_pools;
    properties->major = 9;
    properties->minor = 0;
    properties->warpSize = 32;
    properties->multiProcessorCount = call.w.sm_count;
    properties->maxThreadsPerBlock = 1024;
    properties->maxThreadsPerMultiProcessor = threads_of_an_sm;
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int device) {
    cudaDeviceProp properties;
    DOUBLE_TRY(cudaGetDeviceProperties(&properties, device));
    const std::pair<cudaDeviceAttr, int> known[] = {
        {cudaDevAttrMaxPitch, int(properties.memPitch)},
        {cudaDevAttrMaxSharedMemoryPerBlock, int(properties.sharedMemPerBlock)},
        {cudaDevAttrComputeCapabilityMajor, properties.major},
        {cudaDevAttrComputeCapabilityMinor, properties.minor},
        {cudaDevAttrWarpSize, properties.warpSize},
        {cudaDevAttrMultiProcessorCount, properties.multiProcessorCount},
        {cudaDevAttrMaxThreadsPerBlock, properties.maxThreadsPerBlock},
        {cudaDevAttrMaxThreadsPerMultiProcessor, properties.maxThreadsPerMultiProcessor},
        {cudaDevAttrMaxSharedMemoryPerBlockOptin, int(properties.sharedMemPerBlockOptin)},
        {cudaDevAttrMaxSharedMemoryPerMultiprocessor, int(properties.sharedMemPerMultiprocessor)},
        {cudaDevAttrL2CacheSize, properties.l2CacheSize},
        {cudaDevAttrMaxGridDimX, INT32_MAX},
        {cudaDevAttrMemoryPoolsSupported, properties.memoryPoolsSupported}};
    for (auto [which, answer] : known) {
        if (which == attribute) {
            *value = answer;
            return cudaSuccess;
        }
    }
    violation("unsupported", "the double does not know device attribute %d", int(attribute));
}

cudaError_t cudaDeviceCanAccessPeer(int *capable, int device, int peer) {
    api_call call(__func__, quick_call);
    DOUBLE_TRY(call.admit(CUDA_DOUBLE_FAIL_CALL));
    DOUBLE_TRY(call.check_device(device));
    DOUBLE_TRY(call.check_device(peer));
    *capable = call.w.are_peers(device, peer);
    return cudaSuccess;
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned) {
    api_call call(__func__);
    DOUBLE_TRY(call.admit(CUDA_DOUBLE_FAIL_CALL));
    DOUBLE_TRY(call.check_device(peer));
    call.may_block();
    if (!call.w.are_peers(current_device, peer))
        return call.result(cudaErrorInvalidDevice);
    bool &enabled = call.w.peer_enabled[current_device][peer];
    if (enabled)
        return call.result(cudaErrorPeerAccessAlreadyEnabled);
    enabled = true;
    call.w.counts.contexts |= 1u << peer;
    return cudaSuccess;
}

cudaError_t cudaDeviceDisablePeerAccess(int peer) {
    api_call call(__func__);
    DOUBLE_TRY(call.check_device(peer));
    call.may_block();
    bool was_enabled = std::exchange(call.w.peer_enabled[current_device][peer], false);
    return call.result(was_enabled ? cudaSuccess : cudaErrorPeerAccessNotEnabled);
}

const char *cudaGetErrorString(cudaError_t error) {
    switch (error) {
    case cudaSuccess:
        return "no error";
    case cudaErrorInvalidValue:
        return "invalid argument";
    case cudaErrorMemoryAllocation:
        return "out of memory";
    case cudaErrorInvalidConfiguration:
        return "invalid configuration argument";
    case cudaErrorNoDevice:
        return "no CUDA-capable device is detected";
    case cudaErrorInvalidDevice:
        return "invalid device ordinal";
    case cudaErrorInvalidResourceHandle:
        return "invalid resource handle";
    case cudaErrorNotReady:
        return "device not ready";
    case cudaErrorIllegalAddress:
        return "an illegal memory access was encountered";
    case cudaErrorLaunchOutOfResources:
        return "too many resources requested for launch";
    case cudaErrorNotSupported:
        return "operation not supported";
    default:
        return "unknown error";
    }
}
