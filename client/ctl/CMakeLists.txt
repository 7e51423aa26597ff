tokenbudget_library(table SOURCES table.cc PRIVATE absl::str_format absl::strings)

add_executable(budgetctl
  admin_commands.cc budget_commands.cc cluster.cc health.cc main.cc output.cc
  terminal.cc top.cc)
target_include_directories(budgetctl PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(budgetctl PRIVATE TOKENBUDGET_VERSION="${PROJECT_VERSION}")
find_package(CLI11 CONFIG REQUIRED)
target_link_libraries(budgetctl PRIVATE
  tokenbudget_client tokenbudget_health tokenbudget_quantity tokenbudget_replay_command
  tokenbudget_table absl::str_format absl::strings CLI11::CLI11 gRPC::grpc++)
