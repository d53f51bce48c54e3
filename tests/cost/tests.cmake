# What the kernels cost, by the double's counts and by ptxas. A sanitizer would change neither.
if(NOT TARGET workload_objects OR NOT uses_nvcc OR CLEAVE_SANITIZE)
  return()
endif()

cleave_add_program_on_double(workloads-on-double ${CMAKE_CURRENT_LIST_DIR}/counter.c)
target_link_libraries(workloads-on-double PRIVATE workload_objects)

# Compiles every kernel as for an H100, and fails if one spills registers. That is slow, so only CI
# builds it.
get_property(command_kernels GLOBAL PROPERTY CLEAVE_COMMAND_KERNELS)
add_library(no_spills OBJECT EXCLUDE_FROM_ALL ${CLEAVE_KERNEL_SOURCES} ${command_kernels})
target_link_libraries(no_spills PRIVATE cleave_internal cleave_command_objects)
target_compile_options(no_spills PRIVATE -Xptxas=--warn-on-spills,--warning-as-error)
set_target_properties(no_spills PROPERTIES CUDA_ARCHITECTURES 90-real)

file(GLOB cost_tests CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/test_*.py)
foreach(source IN LISTS cost_tests)
  get_filename_component(name ${source} NAME_WE)
  string(REGEX REPLACE "^test_" "cost/" name ${name})
  cleave_add_test(${name} "${CLEAVE_PYTHON};-m;pytest;-q;-rs;-p;no:cacheprovider;${source}" double
                  CLEAVE_BUILD=${PROJECT_BINARY_DIR} CUDA_BIN=${CUDAToolkit_BIN_DIR})
endforeach()
