# The command and the shared library against NumPy: one test for each file.
set(CLEAVE_PYTHON ${PROJECT_SOURCE_DIR}/.venv/bin/python CACHE FILEPATH
    "A Python with NumPy and pytest, for the application tests")

if(CLEAVE_APPS)
  add_executable(observed ${CMAKE_CURRENT_LIST_DIR}/observed.c)
  target_link_libraries(observed PRIVATE cleave)
  file(GLOB app_tests CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/test_*.py)
  foreach(source IN LISTS app_tests)
    get_filename_component(name ${source} NAME_WE)
    string(REGEX REPLACE "^test_" "app_" name ${name})
    cleave_add_test(${name} "${CLEAVE_PYTHON};-m;pytest;-q;-rs;-p;no:cacheprovider;${source}" app
                    CLEAVE_BUILD=${PROJECT_BINARY_DIR} OPENBLAS_NUM_THREADS=1)
  endforeach()
endif()
