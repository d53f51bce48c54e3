# unit/   the insides, without devices: one program for each file
# suite/  the public API, run on every kind of device: one program for each file
# model/  random programs against a serial run
# double/ the test double of CUDA and NCCL, on which suite/ and model/ run too
# gpu/    what only the double can show: behaviour, injected failures, and its own checks
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

option(CLEAVE_TESTS_WITHOUT_NVCC "Link the target test_programs against the double alone" OFF)
# Presets share this folder, since NVRTC is slow under a sanitizer. gpu/jit.c starts with an empty one.
set(CLEAVE_TEST_KERNELS ${PROJECT_BINARY_DIR}/tests/kernels CACHE PATH
    "Where the tests keep the kernels that they compile at run time")
add_custom_target(test_programs)
add_custom_target(gpu_test_programs) # for scripts/gpu-check

set(CLEAVE_TEST_DEVICES host emu:4)
set(CLEAVE_REAL_GPU_DEVICES cuda cuda:0,0,0,0)

add_library(test_dependencies INTERFACE)
target_link_libraries(test_dependencies INTERFACE cleave_internal PkgConfig::CMOCKA)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
file(GLOB support_kernels CONFIGURE_DEPENDS support/*.cu)
add_library(test_support OBJECT ${support_sources})
target_link_libraries(test_support PUBLIC test_dependencies)

if(CLEAVE_WITH_CUDA)
  include(double/double.cmake)
endif()
set(uses_nvcc ${CLEAVE_WITH_CUDA})

# The library with its insides visible, and the tests' own helpers.
if(CLEAVE_WITH_CUDA AND CLEAVE_TESTS_WITHOUT_NVCC)
  set(uses_nvcc OFF)
  add_library(cleave_for_tests ALIAS cleave_for_tests_on_double)
else()
  add_library(cleave_for_tests STATIC $<TARGET_OBJECTS:cleave_objects>
                                      $<TARGET_OBJECTS:test_support>)
  target_link_libraries(cleave_for_tests PUBLIC test_dependencies)
endif()
if(uses_nvcc)
  target_sources(cleave_for_tests PRIVATE $<TARGET_OBJECTS:cleave_kernels> ${support_kernels})
  target_link_libraries(cleave_for_tests PUBLIC CUDA::cudart_static)
endif()

# cleave_add_test(NAME PROGRAM LABEL [VARIABLE=value...])
function(cleave_add_test name program label)
  add_test(NAME ${name} COMMAND ${program})
  if(label STREQUAL "gpu")
    add_dependencies(gpu_test_programs ${program})
  endif()
  set(environment CLEAVE_JIT_CACHE=${CLEAVE_TEST_KERNELS}
                  STARPU_PERF_MODEL_DIR=/dev/null CLEAVE_TEST_MPIRUN=${MPIEXEC_EXECUTABLE} ${ARGN}
                  TSAN_OPTIONS=atexit_sleep_ms=0:suppressions=${PROJECT_SOURCE_DIR}/tests/tsan.supp
                  LSAN_OPTIONS=suppressions=${PROJECT_SOURCE_DIR}/tests/lsan.supp)
  set_tests_properties(${name} PROPERTIES LABELS ${label} ENVIRONMENT "${environment}"
                       SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

# Builds one program from C and CUDA sources, and runs it on every kind of device. The C sources are
# compiled once, so they cannot tell whether they run on the double.
function(cleave_add_suite name)
  set(c_sources ${ARGN})
  set(kernels ${ARGN})
  list(FILTER c_sources INCLUDE REGEX "\\.c$")
  list(FILTER kernels INCLUDE REGEX "\\.cu$")
  add_library(${name}_objects OBJECT ${c_sources})
  target_link_libraries(${name}_objects PUBLIC test_dependencies)
  foreach(source IN LISTS c_sources)
    file(STRINGS ${source} defines_kernels LIMIT_COUNT 1 REGEX "^#include <cleave/kernel.h>")
    if(defines_kernels)
      cleave_add_kernels(${name}_objects ${source})
    endif()
  endforeach()
  cleave_take_gpu_sources(gpu_sources ${name}_objects)
  list(APPEND kernels ${gpu_sources})

  set(program ${name}-on-double)
  if(CLEAVE_WITH_CUDA)
    cleave_add_program_on_double(${program} $<TARGET_OBJECTS:${name}_objects> ${kernels})
    target_link_libraries(${program} PRIVATE cleave_for_tests_on_double)
    cleave_add_test(${name}/double:4 ${program} double CLEAVE_DEVICES=cuda CUDA_DOUBLE_GPUS=4)
    cleave_add_test(${name}/double:3-without-peers ${program} double CLEAVE_DEVICES=cuda
                    CUDA_DOUBLE_GPUS=3 CUDA_DOUBLE_PEERS=0 CUDA_DOUBLE_NCCL=23003 CUDA_DOUBLE_SEED=2
                    CUDA_DOUBLE_SMS=2 MODEL_SEED=100001)
  endif()
  if(uses_nvcc OR NOT CLEAVE_WITH_CUDA)
    set(program ${name})
    add_executable(${name} $<TARGET_OBJECTS:${name}_objects>)
    target_link_libraries(${name} PRIVATE cleave_for_tests)
    add_dependencies(test_programs ${name})
  endif()
  foreach(devices IN LISTS CLEAVE_TEST_DEVICES)
    cleave_add_test(${name}/${devices} ${program} cpu CLEAVE_DEVICES=${devices})
  endforeach()
  if(uses_nvcc)
    target_sources(${name} PRIVATE ${kernels})
    foreach(devices IN LISTS CLEAVE_REAL_GPU_DEVICES)
      cleave_add_test(${name}/${devices} ${name} gpu CLEAVE_DEVICES=${devices})
    endforeach()
  endif()
endfunction()

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.c)
foreach(source IN LISTS unit_sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(unit_${name} ${source})
  target_link_libraries(unit_${name} PRIVATE cleave_for_tests)
  add_dependencies(test_programs unit_${name})
  cleave_add_test(unit_${name} unit_${name} cpu)
endforeach()

file(GLOB suite_sources CONFIGURE_DEPENDS suite/*.c)
foreach(source IN LISTS suite_sources)
  get_filename_component(name ${source} NAME_WE)
  file(GLOB own_kernels CONFIGURE_DEPENDS suite/${name}.cu)
  cleave_add_suite(suite_${name} ${source} ${own_kernels})
endforeach()

file(GLOB model_sources CONFIGURE_DEPENDS model/*.c model/*.cu)
cleave_add_suite(model ${model_sources})
if(CLEAVE_WITH_CUDA)
  set_property(TEST model/double:4 model/double:3-without-peers APPEND PROPERTY
               ENVIRONMENT MODEL_DIVISOR=3)
endif()

# Any other folder brings its own tests.
file(GLOB other_tests CONFIGURE_DEPENDS */tests.cmake)
foreach(other IN LISTS other_tests)
  include(${other})
endforeach()

# The longest tests start early, so that no core is idle at the end.
foreach(name gpu_failures gpu_reductions app_ranks cost/budgets bytes scripts/scale)
  if(TEST ${name})
    set_tests_properties(${name} PROPERTIES COST 100)
  endif()
endforeach()
