fabscope_subfolders(layers)

# Every layer but the command line.
list(REMOVE_ITEM layers cli)
list(TRANSFORM layers PREPEND fabscope::)
add_library(fabscope_all INTERFACE)
add_library(fabscope::all ALIAS fabscope_all)
target_link_libraries(fabscope_all INTERFACE ${layers})
