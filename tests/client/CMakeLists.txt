tokenbudget_test(client
  SOURCES backlog_test.cc budgetctl_test.cc client_test.cc retry_test.cc
  LIBRARIES
    tokenbudget_client tokenbudget_test_etcd tokenbudget_test_process tokenbudget_test_proxy
    tokenbudget_test_server)
add_dependencies(client_test budgetctl)
