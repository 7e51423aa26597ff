#ifndef CORE_LEDGER_LEDGER_H_
#define CORE_LEDGER_LEDGER_H_

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/ledger/decision.h"
#include "core/ledger/effect.h"
#include "core/ledger/policy_set.h"
#include "core/ledger/state.h"
#include "tokenbudget/time.h"

namespace tokenbudget {

struct LedgerOptions {
  // New keys are refused at 75% of this, all other writes that would grow the
  // state at 90%, and Settle and Record at 100%.
  size_t max_bytes = std::numeric_limits<size_t>::max();
  // Each at most kMaxWindow.
  Duration id_horizon = std::chrono::seconds(60);
  Duration reservation_lifetime = std::chrono::hours(1);
};

struct KeyStatus {
  Decision usage;  // It has no limits if no policy covers the key.
  int64_t held_tokens = 0;
  size_t events = 0;
  Duration retention{};
  const Override* override = nullptr;  // Valid until overrides change.
};

// Makes every decision. It has no thread, lock, I/O or clock: one thread at a
// time calls it, with a `now` that never decreases and stays a few years clear
// of the ends of int64. A denial is an OK status; after any other status
// nothing has changed. No message quotes a key. A call costs O(limits) when
// accepted and O(limits * log events) when denied.
class Ledger {
 public:
  enum class Method : char { kSpend = 's', kReserve = 'v', kRecord = 'c' };

  // It covers no key until SetPolicies. To recover, first replay into state().
  explicit Ledger(LedgerOptions options = {});

  // Keeps all spend, and visits no key. Returns the previous set, so that the
  // caller can free a large one on another thread.
  std::shared_ptr<const PolicySet> SetPolicies(
      std::shared_ptr<const PolicySet> policies, Time now);
  const std::shared_ptr<const PolicySet>& policies() const { return policies_; }
  // Whether an override, a listing, a pattern or the default covers the key.
  bool Covers(std::string_view key) const;

  absl::Status Spend(const ChargeRequest& request, Time now, Decision& out) {
    return Admit(Method::kSpend, request, now, out);
  }
  absl::Status Reserve(const ChargeRequest& request, Time now, Decision& out) {
    return Admit(Method::kReserve, request, now, out);
  }
  absl::Status Record(const ChargeRequest& request, Time now, Decision& out) {
    return Admit(Method::kRecord, request, now, out);
  }
  // Makes a coming call with this request id faster, and changes nothing.
  void PrefetchId(Method method, std::string_view key, std::string_view id);
  // Reads the charge's key; its `tokens` is ignored.
  absl::Status Remaining(const Charge& charge, Time now, Decision& out);
  // A key is judged as a Spend would be that named what its Reserve named.
  // A repeat's answer has no limits.
  absl::Status Settle(const SettleRequest& request, Time now, Decision& out);
  // Gives back up to `charge.tokens`, oldest spend first and none of an open
  // reservation. It takes time for each event that it touches.
  absl::Status Refund(const Charge& charge, Time now, Decision& out);

  // Without a `policy` or an override, it uses the policy last charged under.
  absl::Status Inspect(std::string_view key, std::string_view policy, Time now,
                       KeyStatus& out);
  // Looks at up to `count` keys from `cursor` on (start at 0) and passes those
  // that hold spend and begin with `prefix` to `visit`, until it returns false.
  // Returns the next cursor, or nothing at the end.
  std::optional<uint32_t> Scan(
      uint32_t cursor, size_t count, std::string_view prefix, Time now,
      absl::FunctionRef<bool(std::string_view key, int64_t held_tokens)> visit);
  // Returns the tokens that the key held.
  absl::StatusOr<int64_t> Reset(std::string_view key, Time now);
  // An empty `value.policy` stands for the key's present one, if that is
  // certain.
  absl::Status SetOverride(std::string_view key, Override value, Time now);
  // Returns whether there was one.
  absl::StatusOr<bool> ClearOverride(std::string_view key, Time now);

  // How many overrides name a policy that is gone. It visits every override.
  size_t CountIdleOverrides() const;

  // For the journal, housekeeping and statistics.
  LedgerState& state() { return state_; }

 private:
  // The policy that judges a key.
  struct Ruling {
    const Policy* policy = nullptr;
    TierId tier = 0;
    const Override* override = nullptr;
    bool named = false;  // The caller chose it.
  };
  // One charge of a call that is being decided.
  struct Target {
    // When a shadow policy would deny a call, its keys go uncharged as they
    // would have. The others are charged, since the call does go ahead.
    bool CountsIn(const Decision& decision) const {
      return enforced || !decision.shadow_denied;
    }

    Ruling ruling;
    // The first charge with the same key. It alone has the fields below.
    size_t first = 0;
    SlotId slot = kNoSlot;
    int64_t tokens = 0;  // Of all charges on the key.
    bool negative = false;
    bool past_int64 = false;
    bool enforced = false;  // Some policy on the key is not in shadow mode.
    bool stores = false;    // Accepting the call stores an event.
  };
  // Whether a call would grow the state, and on which headroom.
  enum class Growth : uint8_t { kNewKey = 75, kWrite = 90, kFact = 100 };

  // ledger.cc: policies and reads.
  Ruling RulingOf(std::optional<PolicySet::Index> index) const;
  Ruling OverrideRuling(std::string_view key) const;
  Ruling TierRuling(TierId tier) const;
  absl::Status Rule(const Charge& charge, Time now, Ruling& out);
  // Appends the ruling's limits, as the key stands now, to `out.limits`.
  void Measure(size_t charge, const Ruling& ruling, SlotId slot, Time now,
               Decision& out) const;
  // When an event of this key leaves this limit.
  Time Leaves(const Limit& limit, SlotId slot, Time event_time) const;
  // The shortest wait until `excess` of the limit's usage has left it.
  Duration Wait(const LimitUsage& usage, SlotId slot, int64_t excess,
                Time now) const;
  static void Begin(Decision& out);
  // Completes a measured limit and takes it into the decision's totals.
  void Summarize(LimitUsage& usage, SlotId slot, Time now, Decision& out) const;
  // Measures and summarizes, if the ruling has a policy.
  void Report(size_t charge, const Ruling& ruling, SlotId slot, Time now,
              Decision& out) const;
  absl::Status CheckRoom(Growth growth) const;
  absl::Status CheckRange(SlotId slot, int64_t tokens, bool past_int64) const;

  // ledger_admit.cc: Spend, Reserve and Record.
  absl::Status Admit(Method method, const ChargeRequest& request, Time now,
                     Decision& out);
  static Usage UsageOf(const Target& key, const ChargeRequest& request) {
    return {.tokens = key.tokens, .requests = request.counts_request ? 1 : 0};
  }
  absl::Status Replay(const ChargeRequest& request, const Receipt& receipt,
                      Time now, Decision& out);
  absl::Status Aim(const ChargeRequest& request, Time now, Decision& out);
  void Weigh(const ChargeRequest& request, Time now, Decision& out) const;
  absl::Status CheckStorable(Method method, const ChargeRequest& request,
                             const Decision& decision) const;
  void Store(Method method, const ChargeRequest& request, Time now,
             Decision& out);

  // ledger_settle.cc
  struct Correction {
    const Hold* hold = nullptr;
    int64_t change = 0;  // Actual less estimate.
  };
  absl::Status PlanSettle(const SettleRequest& request,
                          const Reservation& reservation, Time now);
  Ruling SettleRuling(const Hold& hold) const;
  void GiveBack(SlotId slot, int64_t tokens, Time now);

  // ledger_admin.cc
  Ruling CurrentRuling(std::string_view key, SlotId slot) const;
  const Policy* CertainPolicy(std::string_view key, Time now);

  LedgerOptions options_;
  LedgerState state_;
  std::shared_ptr<const PolicySet> policies_;
  std::vector<TierId> tier_of_policy_;
  std::vector<std::optional<PolicySet::Index>> policy_of_tier_;
  // Scratch space of the current call.
  std::array<Target, kMaxKeysPerCall> targets_;
  std::vector<LedgerState::Claim> claims_;
  std::vector<Correction> corrections_;
  std::string scoped_id_;
};

}  // namespace tokenbudget

#endif  // CORE_LEDGER_LEDGER_H_
