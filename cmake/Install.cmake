include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/numcast)
set_target_properties(numcast_core PROPERTIES EXPORT_NAME core)
install(TARGETS numcast_core numcast EXPORT numcast)
install(DIRECTORY include/ DESTINATION include)
install(EXPORT numcast NAMESPACE numcast:: FILE numcastTargets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(numcastConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/numcastConfig.cmake ${PROJECT_BINARY_DIR}/numcastConfigVersion.cmake
        DESTINATION ${package_dir})

if(TARGET numcast_cli)
  if(BUILD_SHARED_LIBS)
    set_target_properties(numcast_cli PROPERTIES INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
  endif()
  install(TARGETS numcast_cli)
endif()
