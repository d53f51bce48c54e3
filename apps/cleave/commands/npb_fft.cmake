# `npb ft` loads its libraries at run time. Of cuFFT it needs the header, which a minimal toolkit
# lacks; it then runs on the CPU only.
if(CLEAVE_WITH_CUDA)
  find_path(CUFFT_INCLUDE_DIR cufft.h PATHS ${CUDAToolkit_INCLUDE_DIRS} NO_DEFAULT_PATH)
  if(CUFFT_INCLUDE_DIR)
    target_compile_definitions(cleave_command_objects PUBLIC FFT_WITH_CUDA)
  else()
    message(WARNING "The toolkit lacks cuFFT, so `cleave npb ft` cannot use GPUs")
  endif()
endif()
