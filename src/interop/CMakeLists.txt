target_sources(numcast PRIVATE
  buffer_format.cc dlpack.cc dtype_tables.cc framework_dtype.cc npy.cc npy_dictionary.cc
  numpy_descriptor.cc onnx_cast.cc type_names.cc)
