# The CSV reader of the groupby command and of a demo. libcleave itself does not depend on libcsv.
cleave_find_library(csv csv.h)
file(GLOB csv_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
add_library(cleave_csv STATIC ${csv_sources})
target_include_directories(cleave_csv PUBLIC ${CMAKE_CURRENT_LIST_DIR}
                                             ${PROJECT_SOURCE_DIR}/include)
target_include_directories(cleave_csv SYSTEM PRIVATE ${UTHASH_INCLUDE_DIR})
target_link_libraries(cleave_csv PRIVATE CleaveNeeds::csv CleaveNeeds::utf8proc m)
