target_sources(numcast PRIVATE array_view.cc checks.cc errors.cc isa.cc shape.cc)
