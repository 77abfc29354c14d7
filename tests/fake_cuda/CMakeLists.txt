add_library(fake_cuda MODULE library.cpp)
set_target_properties(fake_cuda PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# Once it is preloaded, dlopen finds it by this name.
target_link_options(fake_cuda PRIVATE LINKER:-soname,libcuda.so.1)
fabscope_warnings(fake_cuda)
add_dependencies(test_helpers fake_cuda)
