# Preloaded in place of libibumad: an InfiniBand port whose SA serves a file.
add_library(fake_sa MODULE EXCLUDE_FROM_ALL fake_sa.cpp)
set_target_properties(fake_sa PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
fabscope_warnings(fake_sa)

add_executable(opa_freezer EXCLUDE_FROM_ALL main.cpp)
target_link_libraries(opa_freezer PRIVATE fabscope::mgmt)
fabscope_warnings(opa_freezer)

add_dependencies(test_helpers fake_sa opa_freezer)
