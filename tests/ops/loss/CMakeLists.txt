numcast_add_test(loss blocks_test.cc casts_test.cc wrong_results_test.cc)
