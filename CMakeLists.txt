cmake_minimum_required(VERSION 3.25)
project(harrow VERSION 0.1.0 LANGUAGES C CXX)

option(HARROW_BUILD_TESTS "Build the unit tests" OFF)
option(HARROW_FUZZ "Build harrow-fuzz, which needs the flags of the fuzz preset" OFF)
option(HARROW_STATIC_GRPC "Link gRPC into `harrow`, which then starts in half the time" ON)
# On by default only for the compiler that CI uses, so that a newer one with new warnings still builds.
string(COMPARE EQUAL "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}" "GNU 12.2.0" is_ci_compiler)
option(HARROW_WERROR "Treat compiler warnings as errors" ${is_ci_compiler})

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)
include(cmake/Speed.cmake)

# One target a folder, in the order in which they may depend on each other (see docs/internals/architecture.md).
add_subdirectory(proto)
add_subdirectory(common)
add_subdirectory(coordinator)
add_subdirectory(agent)
add_subdirectory(cli)

include(cmake/Install.cmake)
include(cmake/Packages.cmake)

if(HARROW_BUILD_TESTS)
  add_subdirectory(tests/fuzz)
  add_subdirectory(tests/unit)
  add_subdirectory(tests/simulation)
  add_subdirectory(tests/bench)
endif()
