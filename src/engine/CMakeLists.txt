target_sources(numcast PRIVATE
  array_view.cc backend.cc binade_tables.cc checks.cc chunks.cc format_codec.cc names.cc
  parameters.cc plain_planner.cc planner.cc route_cache.cc run.cc run_scalar.cc shape.cc
  table_shape.cc)
