target_sources(numcast PRIVATE isa.cc tuning.cc)
