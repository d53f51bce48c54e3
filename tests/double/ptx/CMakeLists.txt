# The interpreter checks every access itself, and the tests' time depends on its speed. So every
# preset compiles it alike, without a sanitizer, and a compiler cache does that only once.
set(CMAKE_CXX_FLAGS_DEBUG "${CMAKE_CXX_FLAGS_RELEASE}")
file(GLOB ptx_sources CONFIGURE_DEPENDS *.cc)
add_library(ptx_interpreter OBJECT ${ptx_sources})
set_target_properties(ptx_interpreter PROPERTIES CLEAVE_NEVER_SANITIZED ON)
target_include_directories(ptx_interpreter PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(ptx_interpreter PRIVATE -O3 -frounding-math -fno-math-errno)
