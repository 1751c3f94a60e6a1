if(NUMCAST_BUILD_PYTHON)
  get_directory_property(python DIRECTORY ${PROJECT_SOURCE_DIR}/python DEFINITION Python_EXECUTABLE)
  add_test(NAME python COMMAND ${python} -B -m pytest --quiet ${CMAKE_CURRENT_SOURCE_DIR})
  set_property(TEST python PROPERTY ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python
    NUMCAST_PROGRAM=$<TARGET_FILE:numcast_cli>)
endif()
