target_sources(numcast PRIVATE bitwise.cc folds.cc reduction.cc relational.cc)
