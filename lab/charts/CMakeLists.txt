# Each data file becomes a raw string in one generated header, so the lab needs no files.
file(GLOB data_files CONFIGURE_DEPENDS data/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${data_files})
set(embedded "")
foreach(data_file IN LISTS data_files)
  cmake_path(GET data_file STEM name)
  file(READ ${data_file} text)
  string(APPEND embedded "{\"${name}\", R\"chart(${text})chart\"},\n")
endforeach()
file(CONFIGURE OUTPUT chart_files.inc CONTENT "@embedded@" @ONLY)

slipway_library(lab_charts PUBLIC base PRIVATE lab_process PkgConfig::archive)
target_include_directories(lab_charts SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
