#include "engine/domain/training/own_job_digests.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace rackform::training::own {
namespace {

constexpr std::size_t kMostChecks = 256;
constexpr std::size_t kMostParties = 128;
constexpr std::size_t kMostRanksOfParty = 4 * kMostNamed;

}  // namespace

void Digests::Vote::cast(int rank, const std::string& digest) {
  ++voters_;
  const std::size_t key = std::hash<std::string>{}(digest);
  if (parties_.size() >= kMostParties && !parties_.contains(key)) return;
  Party& party = parties_[key];
  if (++party.votes <= kMostRanksOfParty) party.firstRanks.push_back(rank);
}

bool Digests::Vote::noTwoAgree() const {
  return std::ranges::all_of(parties_, [](const auto& party) { return party.second.votes == 1; });
}

std::vector<int> Digests::Vote::outvoted() const {
  std::vector<int> ranks;
  bool majority = false;
  for (const auto& [key, party] : parties_) {
    if (2 * party.votes > voters_) {
      majority = true;
    } else {
      std::ranges::copy(party.firstRanks, std::back_inserter(ranks));
    }
  }
  if (!majority) ranks.clear();
  std::ranges::sort(ranks);
  return ranks;
}

void Digests::add(int rank, int attempt, const Check& check) {
  const std::pair key{attempt, check.step};
  if (checks_.size() >= kMostChecks && !checks_.contains(key)) return;
  Votes& votes = checks_[key];
  votes.gradients.cast(rank, check.gradients);
  votes.weights.cast(rank, check.weights);
  votes.transfers = votes.transfers && check.transfers;
  if (!check.repeat.empty() && check.repeat != check.gradients) votes.unrepeatable = rank;
}

void Digests::nameCorruptRanks(const RankNodes& nodes, bool alike, Judgement& judgement) const {
  std::set<std::string> named;
  const auto accuse = [&](int rank, const std::string& text, bool conclusive) {
    const std::string& node = nodes[static_cast<std::size_t>(rank)];
    if (named.size() >= kMostNamed || !named.insert(node).second) return;
    judgement.add({.grade = Grade::Hardware,
                   .text = fmt::format("silent corruption: rank {}'s {}", rank, text),
                   .node = node,
                   .action = "run field diagnostics on its GPU",
                   .conclusive = conclusive});
  };
  std::map<std::string, Finding> unnamed;  // The first of each sort.
  const auto note = [&](const std::string& sort, Grade grade, const std::string& text) {
    unnamed.try_emplace(sort, Finding{.grade = grade, .text = text});
  };

  for (const auto& [key, votes] : checks_) {
    const std::int64_t step = key.second;
    const auto count = [&, step](const Vote& vote, const std::string& what, bool conclusive) {
      if (vote.unanimous()) return;
      const auto outvoted = vote.outvoted();
      for (const int rank : outvoted) {
        accuse(rank,
               fmt::format("{} differ from those of most of the {} ranks at step {}", what,
                           vote.voters(), step),
               conclusive);
      }
      if (!outvoted.empty()) return;
      note(what, Grade::Hardware,
           fmt::format("silent corruption: the {} ranks' {} differ at step {}, with no majority",
                       vote.voters(), what, step));
    };
    // Weights come through the network, so a rank may be given bad ones.
    count(votes.weights, "weights", votes.transfers);
    if (!alike && !votes.gradients.unanimous()) {
      note("unlike", Grade::Configuration,
           "the ranks differ in GPU or software, so their gradients cannot be compared");
    } else if (votes.gradients.voters() > 2 && votes.gradients.noTwoAgree()) {
      note("random", Grade::Unmeasured,
           fmt::format("no two ranks computed the same gradients at step {}: this software is "
                       "not deterministic, so corruption cannot be seen",
                       step));
    } else {
      count(votes.gradients, "gradients for a common batch", votes.weights.unanimous());
    }
    if (votes.unrepeatable) {
      accuse(*votes.unrepeatable,
             fmt::format("gradients differ between two runs of one batch at step {}", step), false);
    }
    if (!votes.transfers) {
      note("transfers", Grade::Hardware,
           fmt::format("silent corruption: a collective changed data at step {}", step));
    }
  }
  for (const auto& [sort, finding] : unnamed) judgement.add(finding);
}

}  // namespace rackform::training::own
