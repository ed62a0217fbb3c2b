# Each file in data/ becomes a raw string in one generated header, so the program needs no files.
file(GLOB data_files CONFIGURE_DEPENDS data/*.*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${data_files})
set(embedded "")
foreach(data_file IN LISTS data_files)
  cmake_path(GET data_file FILENAME name)
  file(READ ${data_file} text)
  string(APPEND embedded "{\"${name}\", R\"data(${text})data\"},\n")
endforeach()
file(CONFIGURE OUTPUT capi_files.inc CONTENT "@embedded@" @ONLY)

slipway_library(gitops_capi PUBLIC fleet PRIVATE catalog)
target_include_directories(gitops_capi SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
