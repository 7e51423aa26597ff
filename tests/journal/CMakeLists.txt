tokenbudget_test(file_journal
  SOURCES compaction_thread_test.cc compactor_test.cc file_journal_test.cc
  LIBRARIES tokenbudget_journal
  LABELS threads)

tokenbudget_test(journal
  SOURCES
    compaction_trigger_test.cc damage_test.cc downtime_test.cc faulty_disk.cc format_test.cc
    simulation_test.cc store_test.cc
  LIBRARIES tokenbudget_journal tokenbudget_test_model)
target_compile_definitions(journal_test
  PRIVATE TOKENBUDGET_SAMPLE="${CMAKE_CURRENT_SOURCE_DIR}/format1")
foreach(call pwrite ftruncate fdatasync fsync rename unlink)
  target_link_options(journal_test PRIVATE LINKER:--wrap=${call})
endforeach()

tokenbudget_test(crash
  SOURCES crash_test.cc
  LIBRARIES tokenbudget_client tokenbudget_test_process)
