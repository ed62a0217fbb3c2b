# Each catalog/*.yaml becomes a raw string in one generated header, so the program needs no files.
file(GLOB data_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/catalog/*.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${data_files})
set(embedded "")
foreach(data_file IN LISTS data_files)
  cmake_path(GET data_file STEM name)
  file(READ ${data_file} text)
  string(APPEND embedded "{\"${name}\", R\"catalog(${text})catalog\"},\n")
endforeach()
file(CONFIGURE OUTPUT catalog_files.inc CONTENT "@embedded@" @ONLY)

slipway_library(catalog PUBLIC base)
target_include_directories(catalog SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
