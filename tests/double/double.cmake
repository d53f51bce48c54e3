# The double, the library built against it, and the way to build a program against both.

# The double switches stacks and interprets kernels, which ThreadSanitizer cannot follow cheaply.
set(double_options "")
if(CLEAVE_SANITIZE MATCHES thread)
  set(double_options "$<$<COMPILE_LANGUAGE:CXX>:-fno-sanitize=thread>")
endif()

add_library(double_headers INTERFACE)
target_compile_definitions(double_headers INTERFACE CUDA_DOUBLE)
# Kernels are written for nvcc: they use its pragmas, and may rely on no strict aliasing.
target_compile_options(double_headers INTERFACE ${double_options}
  "$<$<COMPILE_LANGUAGE:CXX>:-O1;-fno-strict-aliasing;-Wno-unknown-pragmas;-Wno-shadow>")
target_link_libraries(double_headers INTERFACE cleave_internal)

# Kernels run as nvcc's PTX. With UndefinedBehaviorSanitizer, which cannot look into PTX, the files
# that shim.h can serve are compiled as C++ instead. This replaces each by a file that includes it.
# A file can also opt out, with the words "only as PTX" in a comment.
function(cleave_sources_on_double result)
  set(sources "")
  foreach(source IN LISTS ARGN)
    set(needs_nvcc TRUE)
    if(source MATCHES "\\.cu$" AND CLEAVE_SANITIZE MATCHES undefined)
      get_filename_component(kernel ${source} ABSOLUTE)
      file(STRINGS ${kernel} needs_nvcc LIMIT_COUNT 1
           REGEX "cub/|asm *(volatile)? *\\(|extern __shared__|only as PTX")
    endif()
    if(NOT needs_nvcc)
      file(RELATIVE_PATH source ${PROJECT_SOURCE_DIR} ${kernel})
      set(source ${PROJECT_BINARY_DIR}/tests/on-double/${source}.cc)
      file(CONFIGURE OUTPUT ${source} @ONLY
           CONTENT "#include \"tests/double/shim.h\"\n#include \"@kernel@\"\n")
    endif()
    list(APPEND sources ${source})
  endforeach()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

file(GLOB double_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c
                                           ${CMAKE_CURRENT_LIST_DIR}/*.cc)
add_library(cuda_double OBJECT ${double_sources})
target_link_libraries(cuda_double PRIVATE double_headers)

add_subdirectory(${CMAKE_CURRENT_LIST_DIR}/ptx)

file(GLOB standins CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/standins/*.c
                                     ${CMAKE_CURRENT_LIST_DIR}/standins/*.cc)
add_library(cleave_on_double STATIC $<TARGET_OBJECTS:cleave_objects> $<TARGET_OBJECTS:cuda_double>
            $<TARGET_OBJECTS:ptx_interpreter> $<TARGET_OBJECTS:cleave_kernels> ${standins})
target_link_libraries(cleave_on_double PUBLIC double_headers)
# Cleave looks for NCCL and the driver among the program's symbols.
target_link_options(cleave_on_double INTERFACE LINKER:--undefined=ncclCommInitAll
                                               LINKER:--undefined=cuLibraryLoadData
                                               LINKER:--export-dynamic)
# Stand-ins that need a library of their own name it here.
include(${CMAKE_CURRENT_LIST_DIR}/standins/standins.cmake OPTIONAL)

add_library(cleave_for_tests_on_double STATIC $<TARGET_OBJECTS:test_support> ${support_kernels})
target_link_libraries(cleave_for_tests_on_double PUBLIC cleave_on_double test_dependencies)

# Linked outright, these take the place of the archive's.
cleave_sources_on_double(sources ${CLEAVE_KERNEL_SOURCES})
list(FILTER sources INCLUDE REGEX "\\.cc$")
if(sources)
  add_library(kernels_as_cxx OBJECT ${sources})
  target_link_libraries(kernels_as_cxx PRIVATE double_headers)
endif()

# cleave_add_program_on_double(NAME [PTX] SOURCE...) builds a program from C, C++ and CUDA sources
# against Cleave and the double. Only PTX is counted, so one that reads counts asks for it. One that
# uses tests/support also links cleave_for_tests_on_double.
function(cleave_add_program_on_double name)
  cmake_parse_arguments(wants PTX "" "" ${ARGN})
  set(sources ${wants_UNPARSED_ARGUMENTS})
  if(TARGET kernels_as_cxx AND NOT wants_PTX)
    cleave_sources_on_double(sources ${sources} $<TARGET_OBJECTS:kernels_as_cxx>)
  endif()
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE cleave_on_double)
  add_dependencies(test_programs ${name})
endfunction()

if(TARGET cleave_command_objects)
  get_property(command_kernels GLOBAL PROPERTY CLEAVE_COMMAND_KERNELS)
  cleave_add_program_on_double(cleave-on-double ${command_kernels})
  target_link_libraries(cleave-on-double PRIVATE cleave_command_objects)
  # Linked outright: from the archive, a name that the command also has would silently lose.
  target_sources(cleave-on-double PRIVATE $<TARGET_OBJECTS:cleave_objects>)
endif()
