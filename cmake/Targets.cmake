# How our code is compiled. Most of a file's time would go into parsing and instantiating the same headers as its
# neighbours. So the libraries' headers are precompiled, and a folder's files are compiled several at a time, which
# means that names which are private to a file must differ within its folder.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 10)

# Code is COLD if no benchmark spends its time there. A release build optimises it less, in two thirds of the time.
set(optimisation_HOT "")
set(optimisation_COLD $<$<CONFIG:Release>:-O1>)

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/empty.cc CONTENT "")
foreach(heat HOT COLD)
  add_library(precompiled_${heat} OBJECT ${PROJECT_BINARY_DIR}/generated/empty.cc)
  target_link_libraries(precompiled_${heat} PRIVATE absl::time fmt::fmt protobuf::libprotobuf)
  target_compile_options(precompiled_${heat} PRIVATE ${optimisation_${heat}})
  target_precompile_headers(
    precompiled_${heat} PRIVATE
    <absl/status/status.h> <absl/strings/ascii.h> <absl/strings/str_join.h> <absl/time/time.h> <fmt/format.h>
    <fmt/ranges.h> <google/protobuf/duration.pb.h> <google/protobuf/generated_enum_reflection.h>
    <google/protobuf/generated_message_bases.h> <google/protobuf/map_entry.h> <google/protobuf/map_field_inl.h>
    <google/protobuf/message.h> <google/protobuf/timestamp.pb.h> <algorithm> <deque> <filesystem> <functional> <map>
    <memory> <optional> <ranges> <set> <span> <string> <thread> <unordered_map> <vector>)
endforeach()

function(harrow_compile_as heat target)
  target_compile_options(${target} PRIVATE ${optimisation_${heat}})
  target_precompile_headers(${target} REUSE_FROM precompiled_${heat})
  target_link_libraries(${target} PRIVATE fmt::fmt)
endfunction()

# harrow_target(NAME [PROGRAM] [COLD] SOURCES ... LINKS ...) declares a static library, or a program.
function(harrow_target name)
  cmake_parse_arguments(ARG "PROGRAM;COLD" "" "SOURCES;LINKS" ${ARGN})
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
    # g++ takes an included source for a header, whose classes may not have private types. And g++ 12 reports
    # overlapping copies inside std::string that cannot happen (GCC bug 105651).
    target_compile_options(${name} PRIVATE -Wno-subobject-linkage -Wno-restrict)
  endif()
  if(ARG_COLD)
    harrow_compile_as(COLD ${name})
  else()
    harrow_compile_as(HOT ${name})
  endif()
endfunction()

# harrow_folder(FOLDER [COLD] [APART FILES...] [EXCEPT FILES...] LINKS ...) makes a library of all the sources under a
# folder, named after its path: coordinator/store is coordinator_store. APART files are compiled on their own, and
# EXCEPT files are left to other targets.
function(harrow_folder folder)
  cmake_parse_arguments(ARG "" "" "APART;EXCEPT;LINKS" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  list(TRANSFORM ARG_EXCEPT PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/)
  list(REMOVE_ITEM sources ${ARG_EXCEPT})
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  string(MAKE_C_IDENTIFIER ${path} name)
  harrow_target(${name} ${ARG_UNPARSED_ARGUMENTS} SOURCES ${sources} LINKS ${ARG_LINKS})
  list(TRANSFORM ARG_APART PREPEND ${folder}/)
  set_property(SOURCE ${ARG_APART} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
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
