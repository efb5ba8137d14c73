set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)

find_program(CCACHE ccache)
if(CCACHE)
  # With relative paths, every checkout shares one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${CMAKE_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${CCACHE})
endif()

find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()
add_link_options(-Wl,--as-needed)

# harrow_target(NAME [PROGRAM] SOURCES ... LINKS ...) declares a static library, or a program, of our own code.
function(harrow_target name)
  cmake_parse_arguments(ARG "PROGRAM" "" "SOURCES;LINKS" ${ARGN})
  if(ARG_PROGRAM)
    add_executable(${name} ${ARG_SOURCES})
  else()
    add_library(${name} STATIC ${ARG_SOURCES})
  endif()
  target_link_libraries(${name} PUBLIC ${ARG_LINKS})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  # Designated initialisers leave out fields on purpose.
  target_compile_options(${name} PRIVATE -Wall -Wextra -Wno-missing-field-initializers
                                         $<$<BOOL:${HARROW_WERROR}>:-Werror>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # g++ 12 reports overlapping copies inside std::string that cannot happen (GCC bug 105651).
    target_compile_options(${name} PRIVATE -Wno-restrict)
  endif()
endfunction()

# harrow_embed(OUTPUT FOLDER LINE) writes generated/OUTPUT, with LINE for each of the folder's files in order of name.
# In LINE, @name@ and @content@ stand for the file's.
function(harrow_embed output folder line)
  file(GLOB paths CONFIGURE_DEPENDS ${folder}/*)
  list(FILTER paths INCLUDE REGEX "/[^.][^/]*\\.(css|html|js|sql|svg)$")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${paths})
  foreach(path IN LISTS paths)
    cmake_path(GET path FILENAME name)
    file(READ ${path} content)
    string(CONFIGURE "${line}\n" filled @ONLY)
    string(APPEND lines "${filled}")
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${output} CONTENT "@lines@" @ONLY)
endfunction()
