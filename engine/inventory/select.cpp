#include <algorithm>
#include <set>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/inventory/inventory.hpp"

namespace rackform {
namespace {

/// One flag for each device of the inventory.
using Selection = std::vector<bool>;

std::string quotedTerm(std::string_view term) {
  return "'" + printable(term, 80) + "'";
}

bool selectsAny(const Selection& selection) {
  return std::find(selection.begin(), selection.end(), true) != selection.end();
}

/// A name, a range or a glob, or a range of globs.
class NamePattern {
 public:
  explicit NamePattern(const std::string& pattern) : names_{pattern} {
    try {
      for (auto& name : expandRanges(pattern)) {
        if (name.find_first_of("*?") == std::string::npos) {
          names_.insert(std::move(name));
        } else {
          globs_.push_back(std::move(name));
        }
      }
    } catch (const Error& error) {
      throw Error(quotedTerm(pattern) + ": " + error.what());
    }
  }

  bool matches(const std::string& name) const {
    return names_.contains(name) ||
           std::ranges::any_of(globs_, [&](const auto& glob) { return globMatches(glob, name); });
  }

 private:
  std::set<std::string> names_;
  std::vector<std::string> globs_;
};

/// Every term without a range or glob that would have matched, in the form of the failed one.
std::vector<std::string> termsLike(bool label, const std::vector<Device>& devices) {
  std::set<std::string> terms;
  for (const auto& device : devices) {
    if (label) {
      for (const auto& [key, value] : device.labels) terms.insert(joined({key, value}, "="));
    } else {
      terms.insert({device.name, device.scope()});
    }
  }
  return {terms.begin(), terms.end()};
}

Selection matchTerm(const std::string& term, const std::vector<Device>& devices) {
  const auto equals = term.find('=');
  const bool label = equals != std::string::npos;
  const std::string key(trimmed(std::string_view(term).substr(0, equals)));
  const NamePattern pattern(label ? std::string(trimmed(term.substr(equals + 1))) : term);
  Selection selection;
  for (const auto& device : devices) {
    if (label) {
      const auto found = device.labels.find(key);
      selection.push_back(found != device.labels.end() && pattern.matches(found->second));
    } else {
      selection.push_back(pattern.matches(device.name) || pattern.matches(device.scope()));
    }
  }
  if (selectsAny(selection)) return selection;
  const auto guess = nearest(term, termsLike(label, devices));
  throw Error(quotedTerm(term) + " matches no device" +
              (guess ? "; did you mean " + quotedTerm(*guess) + "?" : ""));
}

Selection matchSelector(const std::string& selector, const std::vector<Device>& devices) {
  if (trimmed(selector).empty()) {
    throw Error("a selector is empty; give names, ranges, globs or label=value");
  }
  Selection named(devices.size(), false);
  Selection labelled(devices.size(), true);
  for (const auto& term : splitPatterns(selector)) {
    if (term.empty()) throw Error(quotedTerm(selector) + " has an empty term");
    const bool label = term.find('=') != std::string::npos;
    const auto matched = matchTerm(term, devices);
    for (std::size_t at = 0; at < devices.size(); ++at) {
      if (label && !matched[at]) labelled[at] = false;
      if (!label && matched[at]) named[at] = true;
    }
  }
  if (selectsAny(named)) {
    for (std::size_t at = 0; at < devices.size(); ++at) labelled[at] = labelled[at] && named[at];
  }
  if (!selectsAny(labelled)) throw Error("no device matches all of " + quotedTerm(selector));
  return labelled;
}

}  // namespace

std::vector<const Device*> Inventory::select(const std::vector<std::string>& targets,
                                             const std::vector<std::string>& excludes) const {
  Selection chosen(devices_.size(), targets.empty());
  const auto mark = [&](const std::vector<std::string>& selectors, bool value) {
    for (const auto& selector : selectors) {
      const auto matched = matchSelector(selector, devices_);
      for (std::size_t at = 0; at < devices_.size(); ++at) {
        if (matched[at]) chosen[at] = value;
      }
    }
  };
  mark(targets, true);
  mark(excludes, false);

  std::vector<const Device*> selected;
  for (std::size_t at = 0; at < devices_.size(); ++at) {
    if (chosen[at]) selected.push_back(&devices_[at]);
  }
  if (selected.empty()) throw Error("no device is left to work on");
  return selected;
}

}  // namespace rackform
