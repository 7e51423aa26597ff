#include "tests/bench/service/load/traffic.h"

#include <algorithm>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "tests/bench/service/load/fail.h"

namespace tokenbudget::bench {
namespace {

// With ten draws for each key, the cycle reaches well into Zipf's tail.
constexpr size_t kDrawsPerKey = 10;
constexpr size_t kShortestCycle = 100'000;

}  // namespace

Traffic::Traffic(const Options& options) : options_(options) {
  std::ifstream file(options.costs_file);
  for (int64_t cost = 0; file >> cost;) costs_.push_back(cost);
  if (!file.eof() || costs_.empty()) {
    Fail(options.costs_file, " must hold whole numbers, one a line");
  }
  if (!options.keys_in_turn) {
    std::vector<double> weights;
    for (int rank = 1; rank <= options.keys; ++rank) {
      weights.push_back(1.0 / rank);
    }
    zipf_ = {weights.begin(), weights.end()};
  }
}

size_t Traffic::cycle() const {
  const size_t keys = options_.keys;
  return options_.keys_in_turn ? keys
                               : std::max(keys * kDrawsPerKey, kShortestCycle);
}

Spend Traffic::Next() {
  const size_t turn = drawn_++;
  const size_t key =
      options_.keys_in_turn ? turn % options_.keys : zipf_(random_);
  return {absl::StrCat(options_.key_prefix, absl::Dec(key, absl::kZeroPad8)),
          costs_[turn % costs_.size()], turn};
}

}  // namespace tokenbudget::bench
