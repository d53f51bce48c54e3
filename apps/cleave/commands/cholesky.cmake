# cholesky loads its libraries at run time. Of NVIDIA's it needs the headers, which a minimal
# toolkit lacks; it then runs on the CPU only.
if(CLEAVE_WITH_CUDA)
  find_path(CUBLAS_INCLUDE_DIR cublas_v2.h PATHS ${CUDAToolkit_INCLUDE_DIRS} NO_DEFAULT_PATH)
  find_path(CUSOLVER_INCLUDE_DIR cusolverDn.h PATHS ${CUDAToolkit_INCLUDE_DIRS} NO_DEFAULT_PATH)
  if(CUBLAS_INCLUDE_DIR AND CUSOLVER_INCLUDE_DIR)
    target_compile_definitions(cleave_command_objects PUBLIC TILES_WITH_CUDA)
  else()
    message(WARNING "The toolkit lacks cuBLAS or cuSOLVER, so `cleave cholesky` cannot use GPUs")
  endif()
endif()
