# Each source folder is one target, made of the files in it.

# feeler_library(NAME LIBRARY...) builds this folder and those below it as feeler_NAME, which may
# use only the libraries named. FlatBuffers schemas become NAME_generated.h beside their folder's
# other build products, included as "folder/NAME_generated.h".
function(feeler_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.c)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(feeler_${name} STATIC ${sources})
  target_include_directories(feeler_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_include_directories(feeler_${name} SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
  target_link_libraries(feeler_${name} PUBLIC ${ARGN})

  file(GLOB_RECURSE schemas CONFIGURE_DEPENDS *.fbs)
  foreach(schema ${schemas})
    get_filename_component(stem ${schema} NAME_WE)
    set(header ${CMAKE_CURRENT_BINARY_DIR}/${stem}_generated.h)
    add_custom_command(OUTPUT ${header} DEPENDS ${schema}
      COMMAND ${FLATC} --cpp --scoped-enums --gen-object-api -o ${CMAKE_CURRENT_BINARY_DIR} ${schema})
    add_custom_target(schema-${name}-${stem} DEPENDS ${header})
    add_dependencies(feeler_${name} schema-${name}-${stem})
    add_dependencies(generated schema-${name}-${stem})
  endforeach()
endfunction()

# feeler_program(NAME LIBRARY...) builds this folder's main.cpp as build/NAME.
function(feeler_program name)
  add_executable(${name} main.cpp)
  target_link_libraries(${name} PRIVATE ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  add_dependencies(programs ${name})
  install(TARGETS ${name} COMPONENT ${name})
endfunction()

# feeler_stateful_shim(LIBRARY) adds stateful.c to a library that has the shim's core. It replaces a weak
# function of the core, so it is compiled apart, and the linker is told to take it.
function(feeler_stateful_shim library)
  set(source ${PROJECT_SOURCE_DIR}/firmware-shim/src/stateful.c)
  target_sources(${library} PRIVATE ${source})
  set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -fexceptions)
  target_link_options(${library} INTERFACE LINKER:-u,feeler_stateful)
endfunction()

# feeler_subfolders() adds every folder below this one that has a CMakeLists.txt.
macro(feeler_subfolders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list ${lists})
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
  endforeach()
endmacro()
