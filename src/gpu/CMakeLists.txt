fabscope_layer(gpu USES model LIBRARIES ${CMAKE_DL_LIBS})
