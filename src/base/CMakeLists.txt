fabscope_layer(base LIBRARIES TBB::tbb)
target_link_libraries(fabscope_base PUBLIC fmt::fmt tl::expected Threads::Threads)
