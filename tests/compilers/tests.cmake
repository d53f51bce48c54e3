# What compilers make of <cleave/kernel.h>. No build option changes that, so one preset tries it.
if(CLEAVE_PYTHON AND NOT CLEAVE_SANITIZE AND CMAKE_BUILD_TYPE STREQUAL "Release")
  cleave_add_test(compilers/kernels
    "${CLEAVE_PYTHON};-m;pytest;-q;-rs;-p;no:cacheprovider;${CMAKE_CURRENT_LIST_DIR}/test_kernels.py" cpu)
endif()
