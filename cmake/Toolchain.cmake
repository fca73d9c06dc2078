# Compiler settings and the libraries that several folders use.

set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

# A folder's C++ files compile in batches, which takes a third of the time. So the names in their
# anonymous namespaces must differ. -DCMAKE_UNITY_BUILD=OFF compiles each file alone.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile C++ files in batches")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 13 CACHE STRING "Files in a batch; 0 for a whole folder")

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_C_COMPILER_LAUNCHER ${CCACHE})
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

set(FEELER_WARNINGS -Wall -Wextra -Wshadow)
if(FEELER_WERROR)
  list(APPEND FEELER_WARNINGS -Werror)
endif()
add_compile_options(${FEELER_WARNINGS})
# Designated initialisers leave fields at their defaults on purpose.
add_compile_options(-Wno-missing-field-initializers)
# In a batch, GCC takes each source file for a header, and warns of its anonymous namespace.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 reports overlapping copies inside std::string that cannot happen.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>)
endif()

if(FEELER_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(PkgConfig REQUIRED)
find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS context filesystem)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_program(FLATC flatc REQUIRED)
