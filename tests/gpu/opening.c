/* Opening GPUs as real machines have them: contexts (C29), peers that lie (C30) and no memory pools
 * (C31). The double reads its settings once, so each machine is a run of its own. */
#include "tests/gpu/support.h"

#include <cleave/copy.h>
#include <cleave/stream.h>
#include <cleave/transfer.h>

#include <stdlib.h>

static bool has_lossy_peers(void) {
    return getenv("CUDA_DOUBLE_LOSSY_PEERS") != NULL;
}

static cleave_runtime *open_on(const char *devices) {
    cleave_runtime *rt;
    OK(cleave_runtime_create(&CLEAVE_CONFIG(.devices = devices), &rt));
    return rt;
}

static cleave_devices peers_of(cleave_runtime *rt, int index) {
    cleave_device_info info = {.size = sizeof info};
    OK(cleave_device_describe(rt, index, &info));
    return info.peers;
}

/* An upload, a kernel on each GPU with copies between them, a broadcast, a stream and a download.
 */
static void use_every_gpu(cleave_runtime *rt) {
    int gpus = cleave_device_count(rt);
    cleave_view x = make_counting(rt, 2, 1);
    for (int gpu = 0; gpu < gpus; gpu++)
        OK(submit_affine(x, x, 1, 1, CLEAVE_ON(gpu)));
    OK(cleave_replicate(x, 0, NULL));
    OK(cleave_wait(rt));
    OK(submit_affine(x, x, 10, 0, CLEAVE_ON(0)));
    cleave_stream *stream;
    OK(cleave_stream_create(rt, 0, &stream));
    OK(cleave_fill(cleave_rows(x, 0, 1), NULL, 0, &CLEAVE_OPTIONS(.stream = stream)));
    OK(cleave_stream_destroy(stream));
    HOLDS(x, int64_t, 0, 10 * (int64_t)(gpus + 1));
}

/* This comes first, while the process has no context. */
static void only_the_gpus_that_are_named_get_contexts(void **state) {
    (void)state;
    cleave_runtime *rt = open_on("cuda:2");
    use_every_gpu(rt);
    OK(cleave_runtime_destroy(rt));
    assert_int_equal(cuda_double_count().contexts, 1 << 2);
    rt = open_on("cuda:2,3");
    use_every_gpu(rt);
    OK(cleave_runtime_destroy(rt));
    assert_int_equal(cuda_double_count().contexts, 1 << 2 | 1 << 3);
    int current = -1;
    assert_int_equal(cudaGetDevice(&current), cudaSuccess);
    assert_int_equal(current, 0);
}

/* NCCL would use the links that have failed. */
static void only_links_that_deliver_make_peers(void **state) {
    (void)state;
    cleave_runtime *rt = open_on("cuda");
    cuda_double_counts before = cuda_double_count();
    assert_int_equal(peers_of(rt, 1), has_lossy_peers() ? 0 : 0xD);
    use_every_gpu(rt);
    assert_int_equal(SINCE(before, broadcasts), !has_lossy_peers());
    OK(cleave_runtime_destroy(rt));
}

static void peer_access_can_be_turned_off(void **state) {
    (void)state;
    cleave_runtime *rt;
    setenv("CLEAVE_PEER_ACCESS", "no", 1);
    FAILS(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "cuda"), &rt), CLEAVE_ERR_INVALID,
          "CLEAVE_PEER_ACCESS must be 0 or 1, not 'no'");
    setenv("CLEAVE_PEER_ACCESS", "0", 1);
    rt = open_on("cuda:0,0,1");
    unsetenv("CLEAVE_PEER_ACCESS");
    for (int index = 0; index < 3; index++)
        assert_int_equal(peers_of(rt, index), 0);
    use_every_gpu(rt);
    OK(cleave_runtime_destroy(rt));
}

/* Cleave closes only what it has opened, and without pools nothing else keeps copies off the link.
 */
static void a_lossy_link_that_the_program_has_opened_is_refused(void **state) {
    (void)state;
    if (!has_lossy_peers() || !getenv("CUDA_DOUBLE_POOLS"))
        skip();
    assert_false(cudaSetDevice(0) || cudaDeviceEnablePeerAccess(1, 0));
    cleave_runtime *rt;
    FAILS(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "cuda"), &rt), CLEAVE_ERR_DEVICE,
          "cuda:1 loses what other GPUs copy to it");
    assert_int_equal(cudaDeviceDisablePeerAccess(1), cudaSuccess);
}

UNIT_MAIN(cmocka_unit_test(only_the_gpus_that_are_named_get_contexts),
          cmocka_unit_test(only_links_that_deliver_make_peers),
          cmocka_unit_test(peer_access_can_be_turned_off),
          cmocka_unit_test(a_lossy_link_that_the_program_has_opened_is_refused))
