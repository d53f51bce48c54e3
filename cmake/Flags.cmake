set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE $<$<BOOL:${CLEAVE_WITH_CUDA}>:CLEAVE_WITH_CUDA>)

# Fused multiply-adds are off on both sides, so that the CPU and a GPU round alike.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wshadow;-ffp-contract=off>"
  "$<$<COMPILE_LANGUAGE:C>:-Wpedantic;-Wconversion;-Wstrict-prototypes;-Wmissing-prototypes>"
  "$<$<COMPILE_LANGUAGE:C>:-Wno-missing-field-initializers>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;-Xcompiler=-Wall,-Wextra,-ffp-contract=off>")

# The test double runs the PTX in these objects, and reads it as text.
add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:-Xfatbin=-compress=false>)

# Nothing reads errno after <math.h>, and setting it keeps square roots from vectorising.
add_compile_options($<$<COMPILE_LANGUAGE:C>:-fno-math-errno>)

if(CLEAVE_WERROR)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Werror>"
                      "$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings;-Xcompiler=-Werror>")
endif()

if(CLEAVE_SANITIZE)
  set(sanitize -fsanitize=${CLEAVE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  set(is_sanitized "$<NOT:$<BOOL:$<TARGET_PROPERTY:CLEAVE_NEVER_SANITIZED>>>")
  add_compile_options("$<$<AND:$<COMPILE_LANGUAGE:C,CXX>,${is_sanitized}>:${sanitize}>")
  add_link_options(-fsanitize=${CLEAVE_SANITIZE})
endif()
