tokenbudget_test(etcd
  SOURCES client_test.cc failover_test.cc security_test.cc
  LIBRARIES tokenbudget_etcd tokenbudget_test_etcd absl::strings)
