find_package(OpenSSL REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
tokenbudget_library(cluster
  SOURCES
    import.cc node.cc overseer.cc
    ownership/membership.cc ownership/partition.cc ownership/roster.cc
    routing/admin_calls.cc routing/batches.cc routing/courier.cc routing/link.cc
    routing/peer_service.cc routing/procedure.cc routing/switchboard.cc
    store/compactor.cc store/entries.cc store/etcd_journal.cc store/janitor.cc store/layout.cc
    store/replica.cc store/snapshot.cc
  PUBLIC tokenbudget_envoy tokenbudget_etcd tokenbudget_journal tokenbudget_log tokenbudget_service
  PRIVATE tokenbudget_node_stubs OpenSSL::Crypto PkgConfig::xxhash)
