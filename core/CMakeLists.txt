# The installed library: the event log and its two fronts.
add_library(tokenbudget_core STATIC
  log/event_log.cc log/event_log_search.cc log/hash_index.cc log/long_series.cc log/short_series.cc)
add_library(TokenBudget::core ALIAS tokenbudget_core)
target_include_directories(tokenbudget_core
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(tokenbudget_core PUBLIC cxx_std_20)
target_link_libraries(tokenbudget_core PUBLIC absl::cleanup absl::function_ref absl::hash absl::strings)

tokenbudget_library(ledger
  SOURCES
    ledger/ledger.cc ledger/ledger_admin.cc ledger/ledger_admit.cc ledger/ledger_settle.cc
    ledger/policy.cc ledger/policy_set.cc ledger/reservations.cc ledger/retention.cc
    ledger/state.cc ledger/state_export.cc ledger/state_replay.cc ledger/state_sweep.cc
  PUBLIC tokenbudget_core absl::flat_hash_map absl::inlined_vector absl::int128 absl::statusor)

# Copying small structs through vector registers stalls on the stores that have just filled them.
target_compile_options(tokenbudget_core PRIVATE -fno-tree-slp-vectorize)
target_compile_options(tokenbudget_ledger PRIVATE -fno-tree-slp-vectorize)
