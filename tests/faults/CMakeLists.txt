# Optimised, since the model sums every event for each call of a long history.
tokenbudget_library(test_judge
  SOURCES judge.cc
  PUBLIC tokenbudget_test_model
  PRIVATE absl::strings)

tokenbudget_test(faults
  SOURCES ../conformance/history.cc clients.cc faults_test.cc judge_test.cc nodes.cc witness.cc
  LIBRARIES tokenbudget_config tokenbudget_etcd tokenbudget_placement tokenbudget_records
    tokenbudget_service tokenbudget_test_caller tokenbudget_test_etcd tokenbudget_test_judge)
