# The cleave command, examples and benchmarks. They use the public headers alone.
# cleave/app.h says how to add an application to the command.
file(GLOB commands CONFIGURE_DEPENDS cleave/commands/*.c)
file(GLOB_RECURSE command_sources CONFIGURE_DEPENDS cleave/*.c)
file(GLOB_RECURSE command_kernels CONFIGURE_DEPENDS cleave/*.cu)

set(declarations "")
set(entries "")
foreach(command IN LISTS commands)
  get_filename_component(name ${command} NAME_WE)
  string(APPEND declarations "extern const app_command ${name}_command;\n")
  string(APPEND entries "&${name}_command, ")
endforeach()
file(CONFIGURE OUTPUT command_table.c CONTENT
     "#include \"arguments.h\"\n\n@declarations@\nconst app_command *const app_commands[] = {@entries@NULL};\n"
     @ONLY)

# Not tied to the library, so that the tests can link these objects against another build of it.
add_library(cleave_command_objects OBJECT ${command_sources}
                                          ${CMAKE_CURRENT_BINARY_DIR}/command_table.c)
target_include_directories(cleave_command_objects PUBLIC cleave ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(cleave_command_objects PUBLIC Threads::Threads m ${CMAKE_DL_LIBS})
if(CLEAVE_WITH_CUDA)
  target_compile_definitions(cleave_command_objects PUBLIC
                             CUDA_LIBRARY_FOLDER="${CUDAToolkit_LIBRARY_DIR}")
endif()

add_executable(cleave_command)
target_link_libraries(cleave_command PRIVATE cleave_command_objects cleave)
set_target_properties(cleave_command PROPERTIES OUTPUT_NAME cleave
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

file(GLOB additions CONFIGURE_DEPENDS cleave/commands/*.cmake */app.cmake)
foreach(addition IN LISTS additions)
  include(${addition})
endforeach()

cleave_take_gpu_sources(gpu_sources cleave_command_objects)
list(APPEND command_kernels ${gpu_sources})
set_property(GLOBAL PROPERTY CLEAVE_COMMAND_KERNELS ${command_kernels})
if(CLEAVE_WITH_CUDA AND command_kernels)
  target_sources(cleave_command PRIVATE ${command_kernels})
  target_link_libraries(cleave_command PRIVATE CUDA::cudart_static)
endif()
