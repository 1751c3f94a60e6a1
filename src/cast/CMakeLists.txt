target_sources(numcast PRIVATE
  binade_tables.cc cast.cc parameters.cc planner.cc route_cache.cc run.cc run_scalar.cc
  table_shape.cc)
