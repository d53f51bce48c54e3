# cleave_add_kernels(TARGET FILE...) adds files that use <cleave/kernel.h> to a target. If Cleave
# can use GPUs and there is a CUDA compiler, nvcc compiles them too, for their GPU variants.
#
# It is a macro because CMake can enable a language only outside functions.
macro(cleave_add_kernels target)
  get_property(cleave_uses_gpus GLOBAL PROPERTY CLEAVE_USES_GPUS)
  if(cleave_uses_gpus AND NOT CMAKE_CUDA_COMPILER_LOADED)
    find_package(CUDAToolkit 12 QUIET)
    if(CUDAToolkit_NVCC_EXECUTABLE)
      if(NOT CMAKE_CUDA_COMPILER)
        set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
      endif()
      enable_language(CUDA)
      set(cleave_enabled_cuda ON)
    else()
      message(WARNING "nvcc was not found, so the kernels of ${target} will run on the CPU")
    endif()
  endif()
  cleave_add_kernel_files(${target} ${ARGN})
endmacro()

function(cleave_add_kernel_files target)
  get_property(uses_gpus GLOBAL PROPERTY CLEAVE_USES_GPUS)
  # Loops vectorise, and round alike whatever the width of the vectors. A short loop is slower if it
  # straddles a cache line.
  set(options $<$<NOT:$<CONFIG:Debug,MinSizeRel>>:-O3> -ffp-contract=off -fno-math-errno
              -fno-trapping-math -falign-loops=64)
  foreach(file IN LISTS ARGN)
    get_filename_component(file ${file} ABSOLUTE)
    target_sources(${target} PRIVATE ${file})
    set(source SOURCE ${file} TARGET_DIRECTORY ${target} APPEND PROPERTY)
    if(file MATCHES "\\.cu$")
      list(TRANSFORM options REPLACE "^-f" "-Xcompiler=-f" OUTPUT_VARIABLE for_nvcc)
      set_property(${source} COMPILE_OPTIONS ${for_nvcc})
      set_property(${source} COMPILE_DEFINITIONS CLEAVE_GPU_VARIANTS)
      continue()
    endif()
    set_property(${source} COMPILE_OPTIONS ${options})
    if(uses_gpus AND CMAKE_CUDA_COMPILER_LOADED)
      cleave_gpu_source(gpu_source ${file})
      target_sources(${target} PRIVATE ${gpu_source})
    endif()
  endforeach()
  if(ARGN)
    # For <math.h>. Unlike target_link_libraries, this goes with either form of that command.
    set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES m)
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES m)
  endif()
  if(ARGN AND uses_gpus AND CMAKE_CUDA_COMPILER_LOADED)
    # For the whole target, so that a file that was left out fails to link.
    target_compile_definitions(${target} PRIVATE $<$<COMPILE_LANGUAGE:C,CXX>:CLEAVE_GPU_VARIANTS>)
    target_compile_features(${target} PRIVATE cuda_std_17)
    # A program in a folder where CUDA is not enabled would be linked without these.
    get_target_property(type ${target} TYPE)
    if(cleave_enabled_cuda AND type MATCHES "^(STATIC|OBJECT)_LIBRARY$")
      set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES
                   $<BUILD_INTERFACE:CUDA::cudart_static> $<BUILD_INTERFACE:stdc++>)
    endif()
    # A target that is older than the language has no default.
    get_target_property(architectures ${target} CUDA_ARCHITECTURES)
    if(architectures MATCHES "NOTFOUND$")
      set_property(TARGET ${target} PROPERTY CUDA_ARCHITECTURES ${CMAKE_CUDA_ARCHITECTURES})
    endif()
  endif()
endfunction()

# CMake gives a file one language, so nvcc gets another that includes it.
function(cleave_gpu_source result file)
  get_filename_component(name ${file} NAME)
  string(MD5 folder ${file})
  string(SUBSTRING ${folder} 0 8 folder)
  set(${result} ${CMAKE_BINARY_DIR}/cleave_kernels/${folder}/${name}.cu)
  file(CONFIGURE OUTPUT ${${result}} CONTENT "#include \"@file@\"\n" @ONLY)
  set(${result} ${${result}} PARENT_SCOPE)
endfunction()
