# A sanitized library cannot be loaded by a program built without the sanitizer.
if(CLEAVE_INSTALL AND NOT CLEAVE_SANITIZE)
  set(checks find_package pkg_config kernel_by_hand archive fetch_content headers symbols without_driver)
  if(TARGET cleave_command)
    list(APPEND checks command)
  endif()
  foreach(check IN LISTS checks)
    cleave_add_test(install/${check} "${CMAKE_CURRENT_LIST_DIR}/check;${check}" cpu
                    BUILD=${PROJECT_BINARY_DIR} CMAKE=${CMAKE_COMMAND} CPACK=${CMAKE_CPACK_COMMAND}
                    CC=${CMAKE_C_COMPILER} LIBDIR=${CMAKE_INSTALL_LIBDIR}
                    WITH_CUDA=${CLEAVE_WITH_CUDA} CUDA_BIN=${CUDAToolkit_BIN_DIR}
                    VERSION=${PROJECT_VERSION} CMAKE_GENERATOR=${CMAKE_GENERATOR})
  endforeach()
endif()
