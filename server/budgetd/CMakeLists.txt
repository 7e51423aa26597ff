tokenbudget_library(server
  SOURCES memory.cc ports.cc reloader.cc server.cc
  PUBLIC tokenbudget_access tokenbudget_clock tokenbudget_cluster tokenbudget_config tokenbudget_envoy
    tokenbudget_grpc_port tokenbudget_gateway tokenbudget_http tokenbudget_journal
    tokenbudget_listener tokenbudget_log tokenbudget_quantity tokenbudget_service)

find_package(CLI11 CONFIG REQUIRED)
add_executable(budgetd cluster_flags.cc flags.cc main.cc)
set_source_files_properties(flags.cc PROPERTIES
  COMPILE_DEFINITIONS TOKENBUDGET_VERSION="${PROJECT_VERSION}")
target_link_libraries(budgetd PRIVATE tokenbudget_server absl::synchronization CLI11::CLI11)
