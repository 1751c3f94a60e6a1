# Runs the C++ blocks of the README and the docs, and checks their links.
if(CMAKE_CROSSCOMPILING)
  return()
endif()
find_program(NUMCAST_PYTHON3 python3)
if(NUMCAST_PYTHON3)
  add_test(NAME doc_links COMMAND ${NUMCAST_PYTHON3} ${CMAKE_CURRENT_SOURCE_DIR}/check_links.py)
endif()

file(GLOB_RECURSE pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
list(APPEND pages ${PROJECT_SOURCE_DIR}/README.md)
if(NOT TARGET numcast::checkpoint)
  list(FILTER pages EXCLUDE REGEX "/checkpoints.md$")
endif()
list(JOIN pages | joined_pages)
set(script ${CMAKE_CURRENT_SOURCE_DIR}/ExtractSnippets.cmake)
add_custom_command(OUTPUT snippets.cc DEPENDS ${pages} ${script} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DPAGES=${joined_pages} -DOUTPUT=snippets.cc -P ${script})

include(${PROJECT_SOURCE_DIR}/cmake/Dlpack.cmake)
add_executable(doc_snippets ${CMAKE_CURRENT_BINARY_DIR}/snippets.cc)
target_link_libraries(doc_snippets PRIVATE numcast::numcast dlpack::dlpack
  $<TARGET_NAME_IF_EXISTS:numcast::checkpoint>)
if(NUMCAST_GNU_FLAGS)
  target_compile_options(doc_snippets PRIVATE -O0)  # Each block runs once.
endif()
add_test(NAME doc_snippets COMMAND doc_snippets WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
