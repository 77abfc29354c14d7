fabscope_subfolders(layers)

# Every layer but the commands.
list(REMOVE_ITEM layers cli commands)
list(TRANSFORM layers PREPEND fabscope::)
add_library(fabscope_all INTERFACE)
add_library(fabscope::all ALIAS fabscope_all)
target_link_libraries(fabscope_all INTERFACE ${layers})
