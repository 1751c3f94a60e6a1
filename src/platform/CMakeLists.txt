target_sources(numcast PRIVATE cpu.cc isa.cc tuning.cc)
