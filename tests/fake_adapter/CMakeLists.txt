# Preloaded in place of libibverbs, and loaded in place of mstflint's ccmdif.so.
add_library(fake_adapter MODULE EXCLUDE_FROM_ALL adapter.cpp fake_mstflint.cpp fake_verbs.cpp)
set_target_properties(fake_adapter PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
fabscope_warnings(fake_adapter)
add_dependencies(test_helpers fake_adapter)
