numcast_add_test(backend backend_test.cc)

add_executable(digest digest.cc digest_families.cc digest_ggml.cc digest_schemes.cc float_unit_cases.cc)
numcast_configure_test_program(digest)
add_test(NAME digest COMMAND digest)

if(NUMCAST_ISAS AND CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
  list(TRANSFORM NUMCAST_ISAS REPLACE ".+" "$<TARGET_OBJECTS:numcast_\\0>" OUTPUT_VARIABLE objects)
  add_test(NAME kernel_symbols COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DOBJECTS=${objects}"
    -P ${CMAKE_CURRENT_SOURCE_DIR}/CheckSymbols.cmake)
endif()
