target_sources(numcast PRIVATE arithmetic.cc scalar_kernels.cc)
