# How our code is compiled. Most of a file's time would go into parsing and instantiating the same headers as its
# neighbours. So the libraries' headers are precompiled, and a folder's files are compiled several at a time, which
# means that names which are private to a file must differ within its namespace.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 10)

# A release build gives each target one of these levels. O2 is for the code that handles every task. O1 compiles in two
# thirds of the time, and is for the rest of what benchmarks wait for. Og, in little more than half, is for all else.
set(levels O2 O1 Og)

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/empty.cc CONTENT "")
foreach(level IN LISTS levels)
  add_library(precompiled_${level} OBJECT ${PROJECT_BINARY_DIR}/generated/empty.cc)
  target_link_libraries(precompiled_${level} PRIVATE absl::time fmt::fmt protobuf::libprotobuf)
  target_compile_options(precompiled_${level} PRIVATE $<$<CONFIG:Release>:-${level}>)
  target_precompile_headers(
    precompiled_${level} PRIVATE
    <absl/status/status.h> <absl/strings/ascii.h> <absl/strings/str_join.h> <absl/time/time.h> <fmt/format.h>
    <fmt/ranges.h> <google/protobuf/duration.pb.h> <google/protobuf/generated_enum_reflection.h>
    <google/protobuf/generated_message_bases.h> <google/protobuf/map_entry.h> <google/protobuf/map_field_inl.h>
    <google/protobuf/message.h> <google/protobuf/timestamp.pb.h> <algorithm> <deque> <filesystem> <functional> <map>
    <memory> <optional> <ranges> <set> <span> <string> <thread> <unordered_map> <vector>)
endforeach()

function(harrow_compile_at level target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-${level}>)
  target_precompile_headers(${target} REUSE_FROM precompiled_${level})
  target_link_libraries(${target} PRIVATE fmt::fmt)
endfunction()

# harrow_target(NAME LEVEL [PROGRAM] SOURCES ... LINKS ...) declares a static library, or a program.
function(harrow_target name level)
  cmake_parse_arguments(ARG "PROGRAM" "" "SOURCES;LINKS" ${ARGN})
  if(ARG_PROGRAM)
    add_executable(${name} ${ARG_SOURCES})
  else()
    add_library(${name} STATIC ${ARG_SOURCES})
  endif()
  target_link_libraries(${name} PUBLIC ${ARG_LINKS})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_include_directories(${name} SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
  # Designated initialisers leave out fields on purpose.
  target_compile_options(${name} PRIVATE -Wall -Wextra -Wno-missing-field-initializers
                                         $<$<BOOL:${HARROW_WERROR}>:-Werror>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # It takes an included source for a header, whose classes may not have private types.
    target_compile_options(${name} PRIVATE -Wno-subobject-linkage)
    if(CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
      # Depending on what it inlines, it reports overruns inside std::string that cannot happen (GCC bug 105651).
      target_compile_options(${name} PRIVATE -Wno-restrict -Wno-array-bounds -Wno-stringop-overflow
                                             -Wno-stringop-overread)
    endif()
  endif()
  harrow_compile_at(${level} ${name})
endfunction()

# harrow_folder(FOLDER LEVEL [APART FILES...] [EXCEPT FILES...] LINKS ...) makes a library of all the sources under a
# folder, named after its path: coordinator/store is coordinator_store. APART files are compiled on their own, and
# EXCEPT files are left to other targets.
function(harrow_folder folder level)
  cmake_parse_arguments(ARG "" "" "APART;EXCEPT;LINKS" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  list(TRANSFORM ARG_EXCEPT PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/)
  list(REMOVE_ITEM sources ${ARG_EXCEPT})
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  string(MAKE_C_IDENTIFIER ${path} name)
  harrow_target(${name} ${level} SOURCES ${sources} LINKS ${ARG_LINKS})
  list(TRANSFORM ARG_APART PREPEND ${folder}/)
  set_property(SOURCE ${ARG_APART} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# harrow_embed(OUTPUT FOLDER PATTERN LINE) writes generated/OUTPUT, with LINE for each file under the folder whose path
# there matches the pattern, in order. In LINE, @name@ stands for that path, and @content@ for what the file holds.
function(harrow_embed output folder pattern line)
  cmake_path(ABSOLUTE_PATH folder NORMALIZE)
  file(GLOB_RECURSE names FOLLOW_SYMLINKS RELATIVE ${folder} CONFIGURE_DEPENDS ${folder}/*)
  list(FILTER names INCLUDE REGEX "${pattern}")
  list(FILTER names EXCLUDE REGEX "(^|/)(\\.|__pycache__)")
  foreach(name IN LISTS names)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${name})
    file(READ ${folder}/${name} content)
    string(CONFIGURE "${line}\n" filled @ONLY)
    string(APPEND lines "${filled}")
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${output} CONTENT "@lines@" @ONLY)
endfunction()
