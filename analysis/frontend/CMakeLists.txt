find_package(LLVM 19.1 CONFIG REQUIRED HINTS /usr/lib/llvm-19)

# The program carries our C library and the shim's header, so that it needs no files beside it.
file(GLOB carried CONFIGURE_DEPENDS ../libc/*.[ch])
list(APPEND carried ${PROJECT_SOURCE_DIR}/firmware-shim/include/feeler/shim.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${carried})
set(rows "")
foreach(path ${carried})
  file(READ ${path} text)
  string(REGEX MATCH "[^/]+/[^/]+$" name ${path})
  string(APPEND rows "{\"${name}\", R\"carried(${text})carried\"},\n")
endforeach()
file(CONFIGURE OUTPUT carried_files.inc CONTENT "@rows@" @ONLY)

feeler_library(analysis_frontend feeler_analysis_program feeler_transports)
target_link_libraries(feeler_analysis_frontend PRIVATE LLVM nlohmann_json::nlohmann_json)
target_include_directories(feeler_analysis_frontend SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
set_source_files_properties(assembly.cpp database.cpp PROPERTIES COMPILE_OPTIONS -O0)
