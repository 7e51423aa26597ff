find_package(Boost CONFIG REQUIRED)
tokenbudget_test(cluster
  SOURCES
    budgetd_test.cc failover_test.cc placement_test.cc roster_test.cc routing_test.cc store_test.cc
    test_cluster.cc ../http/http_client.cc
  LIBRARIES tokenbudget_test_caller tokenbudget_test_etcd tokenbudget_test_server tokenbudget_test_tcp
    Boost::headers)
target_compile_definitions(cluster_test PRIVATE TOKENBUDGET_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}")

tokenbudget_test(cluster_conformance TOGETHER
  SOURCES conformance_test.cc test_cluster.cc
  LIBRARIES tokenbudget_conformance tokenbudget_test_etcd)
