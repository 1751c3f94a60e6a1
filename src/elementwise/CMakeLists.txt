target_sources(numcast PRIVATE check.cc run.cc)
