# Compiles .proto files into the static library tokenbudget_<name>: the messages, or with GRPC the
# service stubs. They are apart so that code which needs no transport does not link one.
function(tokenbudget_proto name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "GRPC" "" "PROTOS;PUBLIC")
  set(out ${PROJECT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${out})
  if(arg_GRPC)
    set(suffix grpc.pb)
    set(generator --grpc_out=${out} --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
  else()
    set(suffix pb)
    set(generator --cpp_out=${out})
  endif()
  list(TRANSFORM arg_PROTOS REPLACE "(.+)\\.proto$" "${out}/\\1.${suffix}.cc" OUTPUT_VARIABLE sources)
  list(TRANSFORM sources REPLACE "\\.cc$" ".h" OUTPUT_VARIABLE headers)
  add_custom_command(
    OUTPUT ${sources} ${headers}
    COMMAND protobuf::protoc ${generator} -I . ${arg_PROTOS}
    DEPENDS ${arg_PROTOS}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  add_library(tokenbudget_${name} STATIC ${sources})
  target_include_directories(tokenbudget_${name} SYSTEM PUBLIC $<BUILD_INTERFACE:${out}>)
  target_link_libraries(tokenbudget_${name} PUBLIC ${arg_PUBLIC})
endfunction()

set(api tokenbudget/v1/budget.proto tokenbudget/v1/admin.proto)
tokenbudget_proto(messages PROTOS ${api} PUBLIC protobuf::libprotobuf)
tokenbudget_proto(stubs GRPC PROTOS ${api} PUBLIC tokenbudget_messages gRPC::grpc++)
tokenbudget_proto(health PROTOS grpc/health/v1/health.proto PUBLIC protobuf::libprotobuf)

set(rls envoy/service/ratelimit/v3/rls.proto)
tokenbudget_proto(envoy_messages PROTOS ${rls} PUBLIC protobuf::libprotobuf)
tokenbudget_proto(envoy_stubs GRPC PROTOS ${rls} PUBLIC tokenbudget_envoy_messages gRPC::grpc++)

tokenbudget_proto(etcd_messages PROTOS etcd/rpc.proto PUBLIC protobuf::libprotobuf)

tokenbudget_proto(node_messages PROTOS node/check.proto node/peer.proto node/stored.proto
  PUBLIC protobuf::libprotobuf)
tokenbudget_proto(node_stubs GRPC PROTOS node/peer.proto PUBLIC tokenbudget_node_messages gRPC::grpc++)
