# cmake -DNM=nm -DOBJECTS=LIST -P CheckSymbols.cmake. The linker keeps any one copy of a weak
# symbol, so one from an AVX-512 object could run on a CPU without AVX-512.
cmake_minimum_required(VERSION 3.21)

foreach(object IN LISTS OBJECTS)
  execute_process(COMMAND ${NM} --defined-only ${object}
    OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL " W _Z[^\n]*" weak "${symbols}")
  if(weak)
    list(JOIN weak "\n" weak)
    message(SEND_ERROR "${object} defines weak functions:\n${weak}")
  endif()
endforeach()
if(NOT OBJECTS)
  message(SEND_ERROR "No objects to check")
endif()
