tokenbudget_test(dispatcher
  SOURCES dispatcher_test.cc gathering_test.cc
  LIBRARIES tokenbudget_queue
  LABELS threads)

tokenbudget_test(server
  SOURCES access_test.cc admin_test.cc batch_test.cc budgetd_test.cc overload_test.cc
  LIBRARIES tokenbudget_health tokenbudget_stubs tokenbudget_test_caller tokenbudget_test_process
    tokenbudget_test_server gRPC::grpc++)
