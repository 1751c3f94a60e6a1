# Installed only where Abseil was built and installed with numcast. CMake then requires its targets
# at once, so the parent cannot add them later.
if(NOT TARGET absl::statusor)
  find_package(absl CONFIG REQUIRED HINTS ${CMAKE_CURRENT_LIST_DIR}/../absl)
endif()
