fabscope_layer(base)
target_link_libraries(fabscope_base PUBLIC fmt::fmt tl::expected Threads::Threads)
