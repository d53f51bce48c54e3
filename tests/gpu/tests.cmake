if(NOT CLEAVE_WITH_CUDA)
  return()
endif()

# cleave_add_double_test(NAME SOURCE...) builds gpu_NAME, which runs on four GPUs of the double.
function(cleave_add_double_test name)
  list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/ OUTPUT_VARIABLE sources)
  cleave_add_program_on_double(gpu_${name} PTX ${sources})
  target_link_libraries(gpu_${name} PRIVATE cleave_for_tests_on_double)
  cleave_add_test(gpu_${name} gpu_${name} double CLEAVE_DEVICES=cuda CUDA_DOUBLE_GPUS=4)
endfunction()

cleave_add_double_test(rules rules.c rules.cu)
cleave_add_double_test(estimates estimates.c estimates.cu)
cleave_add_double_test(behaviour behaviour.c)
cleave_add_double_test(ordering ordering.c)
cleave_add_double_test(packing packing.c)
cleave_add_test(gpu_packing/without-peers gpu_packing double CLEAVE_DEVICES=cuda CUDA_DOUBLE_GPUS=4
                CUDA_DOUBLE_PEERS=0)
cleave_add_double_test(feed feed.c)
cleave_add_double_test(exiting exiting.c)
cleave_add_double_test(handoff handoff.c ../../apps/demos/shared_sum.c)
foreach(function cuda_find_function cudaDeviceSynchronize)
  target_link_options(gpu_handoff PRIVATE LINKER:--wrap=${function})
endforeach()
cleave_add_test(gpu_handoff/old-driver gpu_handoff double CLEAVE_DEVICES=cuda OLD_DRIVER=1)

cleave_add_double_test(indexing indexing.c)
set_property(TEST gpu_indexing APPEND PROPERTY ENVIRONMENT CUDA_DOUBLE_GPUS=8)
cleave_add_test(gpu_indexing/without-peers gpu_indexing double CLEAVE_DEVICES=cuda CUDA_DOUBLE_GPUS=8
                CUDA_DOUBLE_PEERS=0)

cleave_add_double_test(stalls stalls.c)
foreach(function mmap munmap aligned_alloc)
  target_link_options(gpu_stalls PRIVATE LINKER:--wrap=${function})
endforeach()

cleave_add_double_test(workers workers.c)
set_property(TEST gpu_workers APPEND PROPERTY ENVIRONMENT CUDA_DOUBLE_GPUS=8)

cleave_add_double_test(opening opening.c)
cleave_add_test(gpu_opening/lossy-peers gpu_opening double CUDA_DOUBLE_LOSSY_PEERS=1)
cleave_add_test(gpu_opening/no-pools gpu_opening double CUDA_DOUBLE_POOLS=0)
cleave_add_test(gpu_opening/both gpu_opening double CUDA_DOUBLE_LOSSY_PEERS=1 CUDA_DOUBLE_POOLS=0)
cleave_add_double_test(jit jit.c)
target_link_options(gpu_jit PRIVATE LINKER:--wrap=dlopen LINKER:--wrap=cudaDriverGetVersion)
cleave_add_test(gpu_jit/without-nvrtc gpu_jit double CLEAVE_DEVICES=cuda HIDE_NVRTC=1)
cleave_add_double_test(reductions reductions.c)
set_property(TEST gpu_reductions APPEND PROPERTY ENVIRONMENT CUDA_DOUBLE_GPUS=1 CUDA_DOUBLE_SMS=2)

cleave_add_double_test(one_source one_source.c)
cleave_add_kernels(gpu_one_source ${CMAKE_CURRENT_LIST_DIR}/one_source.cu)
set_property(TEST gpu_one_source APPEND PROPERTY ENVIRONMENT CUDA_DOUBLE_GPUS=1 CUDA_DOUBLE_SMS=1)

cleave_add_double_test(failures failures.c failing_malloc.c scenarios_core.c scenarios_cuts.c
                       scenarios_ops.c scenarios_reduce.c scenarios_scan.c
                       scenarios_exchange.c scenarios_replay.c)
cleave_add_kernels(gpu_failures ${CMAKE_CURRENT_LIST_DIR}/scenarios_kernel.c)
foreach(function malloc calloc realloc aligned_alloc strdup strndup free)
  target_link_options(gpu_failures PRIVATE LINKER:--wrap=${function})
endforeach()

find_package(Python3 COMPONENTS Interpreter)
if(Python3_FOUND)
  cleave_add_test(mutations_are_current
                  "${Python3_EXECUTABLE};${PROJECT_SOURCE_DIR}/scripts/mutate;--check" double)
endif()
