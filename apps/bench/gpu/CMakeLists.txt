# What scripts/gpu-check times: Cleave's table of workloads, and CUB beside it.
add_executable(bench_cub cub.cu)
target_link_libraries(bench_cub PRIVATE CUDA::cudart_static)

# Without a meter or the library, so that tests/cost can link the same objects against the double.
set(command_folder ${PROJECT_SOURCE_DIR}/apps/cleave)
file(GLOB sources CONFIGURE_DEPENDS workloads/*.c)
list(FILTER sources EXCLUDE REGEX "/clock\\.c$")
add_library(workload_objects OBJECT ${sources})
target_include_directories(workload_objects PUBLIC workloads ${command_folder}
                           ${command_folder}/commands ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(workload_objects PUBLIC m)
set(kernels ${command_folder}/commands/jacobi.cu ${command_folder}/commands/kmeans.cu
            ${CMAKE_CURRENT_SOURCE_DIR}/workloads/stream.cu)
set_property(GLOBAL PROPERTY CLEAVE_WORKLOAD_KERNELS ${kernels})

add_executable(bench_workloads workloads/clock.c ${kernels})
target_link_libraries(bench_workloads PRIVATE workload_objects cleave CUDA::cudart_static)

set_target_properties(bench_cub PROPERTIES OUTPUT_NAME cub)
set_target_properties(bench_workloads PROPERTIES OUTPUT_NAME workloads)
set_target_properties(bench_cub bench_workloads PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
