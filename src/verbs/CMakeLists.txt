pkg_check_modules(rdma REQUIRED IMPORTED_TARGET GLOBAL libibverbs librdmacm)
fabscope_layer(verbs USES base)
# The data path is inline functions of verbs.h, which the layers above call directly.
target_link_libraries(fabscope_verbs PUBLIC PkgConfig::rdma)
