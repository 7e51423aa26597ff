tokenbudget_library(etcd
  SOURCES client.cc endpoints.cc errors.cc login.cc members.cc transport.cc watch.cc
  PUBLIC tokenbudget_core tokenbudget_etcd_messages absl::function_ref absl::statusor
  PRIVATE tokenbudget_client absl::strings gRPC::grpc++)
