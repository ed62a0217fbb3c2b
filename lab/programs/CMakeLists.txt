# Each <name>.cpp but all.cpp defines make_<name>(), so a new program is only a new file.
file(GLOB program_files CONFIGURE_DEPENDS *.cpp)
set(listed "")
foreach(program_file IN LISTS program_files)
  cmake_path(GET program_file STEM name)
  if(NOT name STREQUAL "all")
    string(APPEND listed "PROGRAM(${name})\n")
  endif()
endforeach()
file(CONFIGURE OUTPUT programs.inc CONTENT "@listed@" @ONLY)

slipway_library(lab_programs PUBLIC lab_inside PRIVATE lab_ceph lab_engines)
target_include_directories(lab_programs SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
