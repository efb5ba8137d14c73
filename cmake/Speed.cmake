# Ways of linking that only make a release build faster. docs/internals/performance.md has what each gains.

# The coordinator makes many small allocations, and needs less memory for them than with glibc's allocator.
function(harrow_use_jemalloc target)
  pkg_check_modules(JEMALLOC REQUIRED IMPORTED_TARGET jemalloc)
  # A sanitizer brings an allocator of its own.
  target_link_libraries(${target} PRIVATE $<$<CONFIG:Release>:PkgConfig::JEMALLOC>)
endfunction()

# Loading gRPC's fifty shared libraries takes half of a short command's time. The daemons keep them, and OpenSSL stays
# shared everywhere, so that the system's security updates reach what listens and what encrypts.
function(harrow_link_grpc_statically target)
  # mold takes each symbol from the first library that has it, whatever their order, and drops the shared ones unused.
  if(NOT HARROW_STATIC_GRPC OR NOT MOLD)
    return()
  endif()
  pkg_check_modules(GRPC REQUIRED grpc++ protobuf)
  set(names ${GRPC_STATIC_LIBRARIES} upb)
  list(REMOVE_DUPLICATES names)
  list(FILTER names INCLUDE REGEX "^(absl_.*|address_sorting|gpr|grpc.*|protobuf|re2|upb.*)$")
  foreach(name IN LISTS names)
    find_library(archive_${name} lib${name}.a NO_CACHE)
    if(NOT archive_${name})
      message(STATUS "${target} loads gRPC's shared libraries, since there is no lib${name}.a")
      return()
    endif()
    list(APPEND archives ${archive_${name}})
  endforeach()
  target_link_libraries(${target} PRIVATE ${archives})
endfunction()
