numcast_add_kernels(arithmetic_kernels.cc)
numcast_add_kernels(float_kernels.cc general_kernels.cc layout_kernels.cc)
numcast_add_kernels(VBMI lookup_kernels.cc)
numcast_add_kernels(tile_kernels.cc)
