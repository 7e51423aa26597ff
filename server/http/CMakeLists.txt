find_package(Boost 1.74 CONFIG REQUIRED)
tokenbudget_library(http
  SOURCES exchange.cc http_port.cc routes.cc
  PRIVATE tokenbudget_access tokenbudget_io tokenbudget_service Boost::headers)
