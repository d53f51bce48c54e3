# `cleave cholesky` looks for cuBLAS and cuSOLVER among the program's symbols.
if(CUBLAS_INCLUDE_DIR AND CUSOLVER_INCLUDE_DIR)
  target_compile_definitions(cleave_on_double PRIVATE STANDINS_WITH_DENSE)
  target_link_options(cleave_on_double INTERFACE LINKER:--undefined=cublasCreate_v2)
endif()

# `cleave npb ft` does the same for cuFFT.
if(CUFFT_INCLUDE_DIR)
  target_compile_definitions(cleave_on_double PRIVATE STANDINS_WITH_FFT)
  target_link_options(cleave_on_double INTERFACE LINKER:--undefined=cufftPlanMany)
endif()
