add_library(fake_nfs MODULE EXCLUDE_FROM_ALL statfs.cpp)
set_target_properties(fake_nfs PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
fabscope_warnings(fake_nfs)
add_dependencies(test_helpers fake_nfs)
