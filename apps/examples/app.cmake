# cleave_add_example(NAME SOURCE... [KERNELS FILE...]) builds a program that README.md or docs/
# quotes. The files after KERNELS use <cleave/kernel.h>.
function(cleave_add_example name)
  cmake_parse_arguments(given "" "" KERNELS ${ARGN})
  set(folder ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/)
  list(TRANSFORM given_UNPARSED_ARGUMENTS PREPEND ${folder} OUTPUT_VARIABLE sources)
  list(TRANSFORM given_KERNELS PREPEND ${folder} OUTPUT_VARIABLE kernels)
  set_property(GLOBAL PROPERTY CLEAVE_EXAMPLE_KERNELS_${name} ${kernels})
  set_property(GLOBAL APPEND PROPERTY CLEAVE_EXAMPLES ${name})
  set_property(GLOBAL PROPERTY CLEAVE_EXAMPLE_SOURCES_${name} ${sources})
  if(NOT CLEAVE_WITH_CUDA)
    list(FILTER sources EXCLUDE REGEX "\\.cu$")
  endif()
  add_executable(example_${name} ${sources})
  target_link_libraries(example_${name} PRIVATE Cleave::cleave m)
  cleave_add_kernels(example_${name} ${kernels})
  if(CLEAVE_WITH_CUDA AND (kernels OR sources MATCHES "\\.cu"))
    target_link_libraries(example_${name} PRIVATE CUDA::cudart_static)
  endif()
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name}
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
endfunction()

cleave_add_example(smooth KERNELS smooth.c)
cleave_add_example(peak peak.c peak.cu)
cleave_add_example(programs programs.c)
cleave_add_example(heat1_serial heat1_serial.c)
cleave_add_example(heat2_kernel heat2_kernel.c)
cleave_add_example(heat3_split KERNELS heat3_split.c)
cleave_add_example(manual manual/main.c manual/arrays.c manual/tasks.c manual/indexing.c
                   manual/launch.c manual/sorting.c manual/dry_run.c
                   manual/by_hand.c manual/by_hand.cu
                   KERNELS manual/kernels.c)
if(CLEAVE_WITH_CUDA)
  cleave_add_example(manual_cxx manual/cxx.cu)
endif()
