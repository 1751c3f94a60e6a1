if(NOT TARGET numcast_cli)
  return()
endif()

numcast_add_test(cli program.cc arrays_test.cc types_test.cc)
add_dependencies(cli_test numcast_cli)
set(command ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:numcast_cli>)
list(JOIN command "' '" command)
target_compile_definitions(cli_test PRIVATE "NUMCAST_COMMAND=\"'${command}'\"")
