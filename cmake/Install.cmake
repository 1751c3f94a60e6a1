# Every installed file finds the others by a relative path, so the tree can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/numcast)
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(DIRECTORY licenses TYPE DOC)
write_basic_package_version_file(numcastConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/numcastConfig.cmake ${PROJECT_BINARY_DIR}/numcastConfigVersion.cmake
        DESTINATION ${package_dir})

set_target_properties(numcast_core PROPERTIES EXPORT_NAME core)
install(TARGETS numcast_core EXPORT numcastCore INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT numcastCore NAMESPACE numcast:: DESTINATION ${package_dir})

if(TARGET numcast)
  install(TARGETS numcast EXPORT numcastLibrary)
  install(EXPORT numcastLibrary NAMESPACE numcast:: DESTINATION ${package_dir})
  set(is_own "$<$<TARGET_EXISTS:absl::status>:$<NOT:$<BOOL:$<TARGET_PROPERTY:absl::status,IMPORTED>>>>")
  install(FILES cmake/ParentsAbseil.cmake
    "$<$<BOOL:${is_own}>:${PROJECT_SOURCE_DIR}/cmake/numcastOwnAbseil.cmake>"
    DESTINATION ${package_dir})

  set(pkgconfig_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
  file(RELATIVE_PATH pkgconfig_to_headers ${pkgconfig_dir} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  # A C program is linked by a C compiler, which leaves out the C++ runtime. A shared numcast needs
  # it too, where Abseil is static.
  set(pkgconfig_cxx_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
  list(FILTER pkgconfig_cxx_runtime INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|c\\+\\+abi|m)$")
  list(REMOVE_DUPLICATES pkgconfig_cxx_runtime)
  list(TRANSFORM pkgconfig_cxx_runtime PREPEND -l)
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    # Abseil's libraries come after these, by when the linker would have dropped an unused one.
    string(JOIN "," pkgconfig_cxx_runtime
      -Wl --push-state --no-as-needed ${pkgconfig_cxx_runtime} --pop-state)
  endif()
  list(JOIN pkgconfig_cxx_runtime " " pkgconfig_cxx_runtime)
  configure_file(cmake/numcast.pc.in numcast.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/numcast.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()

if(TARGET numcast_c)
  install(TARGETS numcast_c EXPORT numcastC INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT numcastC NAMESPACE numcast:: DESTINATION ${package_dir})
endif()

if(TARGET numcast_cuda)
  install(TARGETS numcast_cuda EXPORT numcastCuda)
  install(EXPORT numcastCuda NAMESPACE numcast:: DESTINATION ${package_dir})
endif()

if(TARGET numcast_checkpoint)
  if(BUILD_SHARED_LIBS)
    set_property(TARGET numcast_checkpoint APPEND PROPERTY
      INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>")
  endif()
  install(TARGETS numcast_checkpoint EXPORT numcastCheckpoint)
  install(EXPORT numcastCheckpoint NAMESPACE numcast:: DESTINATION ${package_dir})
endif()

if(TARGET numcast_cli)
  if(BUILD_SHARED_LIBS)
    file(RELATIVE_PATH program_to_library
      ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_property(TARGET numcast_cli APPEND PROPERTY
      INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/${program_to_library}")
  endif()
  install(TARGETS numcast_cli)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME
    numcast-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_STRIP_FILES ON)
  include(CPack)
endif()
