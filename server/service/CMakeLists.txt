tokenbudget_library(service
  SOURCES admin_service.cc budget_service.cc convert.cc key_reports.cc operations.cc
  PUBLIC tokenbudget_messages tokenbudget_node_messages tokenbudget_queue
  PRIVATE tokenbudget_headers absl::flat_hash_set)
