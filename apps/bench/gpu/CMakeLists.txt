# What scripts/gpu-check times: Cleave's table of workloads, and CUB beside it.

# Without a meter or the library, so that tests/cost can link the same objects against the double.
set(command_folder ${PROJECT_SOURCE_DIR}/apps/cleave)
file(GLOB sources CONFIGURE_DEPENDS workloads/*.c workloads/*.cu)
list(FILTER sources EXCLUDE REGEX "/clock\\.c$")
add_library(workload_objects OBJECT ${sources} ${command_folder}/commands/kmeans/tiles.cu)
cleave_add_kernels(workload_objects ${command_folder}/commands/jacobi/kernels.c
                   ${command_folder}/commands/kmeans/kernels.c)
target_include_directories(workload_objects PUBLIC workloads ${command_folder}
                           ${command_folder}/commands ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(workload_objects PUBLIC m)

add_executable(bench_workloads workloads/clock.c)
add_executable(bench_cub cub.cu)
foreach(name workloads cub)
  target_link_libraries(bench_${name} PRIVATE workload_objects cleave CUDA::cudart_static)
  set_target_properties(bench_${name} PROPERTIES OUTPUT_NAME ${name}
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
endforeach()
