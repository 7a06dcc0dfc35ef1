#include "engine/domain/isolation/peers.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <unordered_set>

namespace rackform::isolation {
namespace {

double medianFigure(std::vector<double> figures) {
  const auto middle = figures.begin() + static_cast<std::ptrdiff_t>(figures.size() / 2);
  std::nth_element(figures.begin(), middle, figures.end());
  if (figures.size() % 2 == 1) return *middle;
  return *middle / 2 + *std::max_element(figures.begin(), middle) / 2;
}

}  // namespace

bool isUsableFigure(double figure) {
  return std::isfinite(figure) && figure >= 0;
}

void Peers::addElsewhere(const std::vector<double>& figures) {
  entries_.reserve(entries_.size() + figures.size());
  for (const double figure : figures) {
    if (isUsableFigure(figure)) entries_.push_back({.figure = figure});
  }
}

void Peers::add(double figure, const Group& nodes, bool control) {
  entries_.push_back({figure, &nodes, control});
}

std::size_t Peers::groups() const {
  const auto byNodes = [](const Group* a, const Group* b) { return *a < *b; };
  std::set<const Group*, decltype(byNodes)> here;
  std::size_t elsewhere = 0;
  for (const Entry& entry : entries_) {
    if (entry.nodes) {
      here.insert(entry.nodes);
    } else {
      ++elsewhere;
    }
  }
  return here.size() + elsewhere;
}

/// A figure that is high enough to be a healthy group's, and not so high as to be a freak.
double Peers::anchor() const {
  std::vector<double> independent;
  std::vector<double> controls;
  std::vector<Entry> here;
  for (const Entry& entry : entries_) {
    if (entry.control) controls.push_back(entry.figure);
    if (entry.nodes) {
      here.push_back(entry);
    } else {
      independent.push_back(entry.figure);
    }
  }

  // What passed elsewhere sets the standard when all here are slow alike. The groups of a rack
  // share its switches, so one figure outweighs them all; lone trays are outweighed by two.
  const std::size_t size = here.empty() ? 1 : here.front().nodes->size();
  double known = independent.size() >= (size > 1 ? 1U : 2U) ? medianFigure(independent) : 0;
  if (!controls.empty()) known = std::max(known, medianFigure(controls));

  // A node has one vote, so that a bad one cannot outvote the rest by being tested often.
  std::ranges::stable_sort(here, std::greater{}, &Entry::figure);
  std::unordered_set<NodeIndex> voted;
  for (const Entry& entry : here) {
    if (std::ranges::any_of(*entry.nodes, [&](NodeIndex n) { return voted.contains(n); })) continue;
    voted.insert(entry.nodes->begin(), entry.nodes->end());
    independent.push_back(entry.figure);
  }

  // The larger the groups, the fewer of them are free of faults.
  const std::size_t oneIn = std::min<std::size_t>(3 * size, 20);
  const std::size_t rank =
      independent.size() <= 3 ? 0 : std::max<std::size_t>(1, independent.size() / oneIn);
  const auto chosen = independent.begin() + static_cast<std::ptrdiff_t>(rank);
  std::nth_element(independent.begin(), chosen, independent.end(), std::greater{});
  return std::max(*chosen, known);
}

double Peers::healthy(double tolerance) const {
  double centre = anchor();
  for (int step = 0; step < 2; ++step) {
    std::vector<double> near;
    near.reserve(entries_.size());
    for (const Entry& entry : entries_) {
      if (std::abs(entry.figure - centre) <= centre * tolerance) near.push_back(entry.figure);
    }
    if (near.empty()) break;
    centre = medianFigure(std::move(near));
  }
  return centre;
}

}  // namespace rackform::isolation
