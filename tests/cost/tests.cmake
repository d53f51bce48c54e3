# What the kernels cost, by the double's counts and by ptxas. A sanitizer would change neither.
if(NOT TARGET workload_objects OR NOT uses_nvcc OR CLEAVE_SANITIZE)
  return()
endif()

cleave_add_program_on_double(workloads-on-double ${CMAKE_CURRENT_LIST_DIR}/counter.c)
target_link_libraries(workloads-on-double PRIVATE workload_objects)

file(GLOB cost_tests CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/test_*.py)
foreach(source IN LISTS cost_tests)
  get_filename_component(name ${source} NAME_WE)
  string(REGEX REPLACE "^test_" "cost/" name ${name})
  cleave_add_test(${name} "${CLEAVE_PYTHON};-m;pytest;-q;-rs;-p;no:cacheprovider;${source}" double
                  CLEAVE_BUILD=${PROJECT_BINARY_DIR} CUDA_BIN=${CUDAToolkit_BIN_DIR})
endforeach()
