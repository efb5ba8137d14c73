# Messages and stubs are separate libraries, so that the pure code never links gRPC.
set(api harrow/v1/admin.proto harrow/v1/agent.proto harrow/v1/farm.proto)
set(messages harrow/v1/history.proto harrow/v1/job.proto harrow/v1/metric.proto harrow/v1/overview.proto
             harrow/v1/pool.proto harrow/v1/types.proto harrow/storage/v1/bisection.proto harrow/storage/v1/plan.proto)

add_library(harrow_proto STATIC ${api} ${messages})
protobuf_generate(TARGET harrow_proto)
target_link_libraries(harrow_proto PUBLIC protobuf::libprotobuf)
target_include_directories(harrow_proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})

add_library(harrow_grpc STATIC ${api})
protobuf_generate(TARGET harrow_grpc LANGUAGE grpc GENERATE_EXTENSIONS .grpc.pb.h .grpc.pb.cc
                  PLUGIN "protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>")
target_link_libraries(harrow_grpc PUBLIC harrow_proto gRPC::grpc++)

# Generated files have private names in common.
set_target_properties(harrow_proto PROPERTIES UNITY_BUILD OFF)
harrow_compile_at(O1 harrow_proto)
harrow_compile_at(Og harrow_grpc)
