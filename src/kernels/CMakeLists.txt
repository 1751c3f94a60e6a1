numcast_add_kernels(VBMI lookup_kernels.cc)
