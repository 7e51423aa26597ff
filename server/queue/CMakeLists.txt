tokenbudget_library(queue
  SOURCES desk.cc dispatcher.cc
  PUBLIC tokenbudget_clock tokenbudget_ledger tokenbudget_metrics tokenbudget_placement Threads::Threads)
