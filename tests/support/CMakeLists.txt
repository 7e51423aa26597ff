tokenbudget_library(test_server SOURCES test_server.cc PUBLIC tokenbudget_server)

tokenbudget_library(test_process SOURCES certificates.cc process.cc)
target_compile_definitions(tokenbudget_test_process
  PRIVATE TOKENBUDGET_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
add_dependencies(tokenbudget_test_process budgetd)

tokenbudget_library(test_proxy SOURCES faulty_proxy.cc loopback.cc PUBLIC Threads::Threads)

tokenbudget_library(test_etcd
  SOURCES etcd_cluster.cc
  PUBLIC tokenbudget_core tokenbudget_test_process tokenbudget_test_proxy
  PRIVATE absl::strings)
target_compile_definitions(tokenbudget_test_etcd
  PRIVATE TOKENBUDGET_ETCD_DIR="${PROJECT_SOURCE_DIR}/build/tools/etcd/bin")

tokenbudget_library(test_caller
  SOURCES grpc_caller.cc
  PUBLIC tokenbudget_messages absl::status
  PRIVATE gRPC::grpc++)
target_compile_options(tokenbudget_test_caller PRIVATE -O0)

tokenbudget_library(test_model
  SOURCES model.cc model_calls.cc operation.cc workload.cc
  PUBLIC tokenbudget_ledger)
