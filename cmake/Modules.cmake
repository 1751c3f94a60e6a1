# The parts of the library that a parent may leave out. Flat casts are always there. This sets
# NUMCAST_HAS_MODULE, as in NUMCAST_HAS_tensor, for each that is asked for or needed.
set(numcast_modules c_api interop loss quantize elementwise tensor) # Each before what it needs.
set(numcast_c_api_needs interop)
set(numcast_interop_needs tensor)
set(numcast_loss_needs quantize)

set(NUMCAST_MODULES all CACHE STRING "all, or a list of: ${numcast_modules}")
set(wanted ${NUMCAST_MODULES})
if(wanted STREQUAL "all" OR NUMCAST_BUILD_CHECKPOINT)
  set(wanted ${numcast_modules})
elseif(PROJECT_IS_TOP_LEVEL AND (BUILD_TESTING OR NUMCAST_BUILD_CLI))
  message(FATAL_ERROR "The tests and the program need every module; with NUMCAST_MODULES, "
    "turn off BUILD_TESTING and NUMCAST_BUILD_CLI")
endif()
if(NUMCAST_BUILD_C_LIBRARY)
  list(APPEND wanted c_api)
endif()

foreach(module IN LISTS numcast_modules)
  set(NUMCAST_HAS_${module} OFF)
  if(module IN_LIST wanted)
    set(NUMCAST_HAS_${module} ON)
    list(APPEND wanted ${numcast_${module}_needs})
  endif()
endforeach()
list(REMOVE_ITEM wanted cast ${numcast_modules})
if(wanted)
  list(JOIN numcast_modules ", " names)
  message(FATAL_ERROR "NUMCAST_MODULES has '${wanted}'; use all, or a list of: cast, ${names}")
endif()
