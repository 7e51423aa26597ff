find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

# What any journal needs, wherever it keeps its bytes.
tokenbudget_library(records
  SOURCES
    records/compaction_thread.cc
    records/compaction_trigger.cc records/downtime.cc records/record_reader.cc
    records/record_writer.cc records/recorder.cc records/replay.cc records/replay_salvage.cc
  PUBLIC tokenbudget_clock tokenbudget_ledger Threads::Threads
  PRIVATE PkgConfig::xxhash)
# As in core/CMakeLists.txt.
target_compile_options(tokenbudget_records PRIVATE -fno-tree-slp-vectorize)

tokenbudget_library(journal
  SOURCES
    file_journal.cc repair.cc
    files/compaction.cc files/compactor.cc files/file.cc files/folder.cc files/frame.cc
    files/frame_reader.cc files/log_writer.cc files/recovery.cc files/store.cc
  PUBLIC tokenbudget_records
  PRIVATE PkgConfig::xxhash)
