#ifndef SERVER_CLUSTER_STORE_JANITOR_H_
#define SERVER_CLUSTER_STORE_JANITOR_H_

#include <functional>
#include <stop_token>

#include "server/cluster/store/keyspace.h"

namespace tokenbudget::cluster {

// Until it is stopped, has etcd forget old revisions whenever `on_duty`. etcd
// otherwise keeps every value that was ever written, until its quota is gone.
// The last few seconds stay, for watches that are catching up.
void TrimHistory(const Store& store, const std::function<bool()>& on_duty,
                 const std::stop_token& stop);

}  // namespace tokenbudget::cluster

#endif  // SERVER_CLUSTER_STORE_JANITOR_H_
