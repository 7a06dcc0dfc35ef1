#include <fmt/format.h>

#include "engine/base/digest.hpp"
#include "engine/kinds/lowering.hpp"

namespace rackform::kinds {
namespace {

std::uint32_t registerBitsOf(const Node& node) {
  return node.isScalar() ? static_cast<std::uint32_t>(std::stoul(node.text, nullptr, 16)) : 0;
}

NvlinkRule nvlinkRuleOf(const Node& spec, config::Diagnostics& errors) {
  NvlinkRule rule{.code = integerOf(spec["code"]).value_or(0),
                  .fatal = isTrue(spec["fatal"]),
                  .unitBeforeR575 = registerBitsOf(spec["unitBeforeR575"]),
                  .unitFromR575 = registerBitsOf(spec["unitFromR575"]),
                  .statusBits = registerBitsOf(spec["statusBits"]),
                  .action = xidActionNamed(textOf(spec["action"])).value_or(XidAction::Ignore)};
  if (rule.unitBeforeR575 > 0x3ff) errors.add(spec["unitBeforeR575"], "this has more than 10 bits");
  if (rule.unitFromR575 > 0x7f) errors.add(spec["unitFromR575"], "this has more than 7 bits");
  for (const auto& reason : spec["reasons"].items) {
    rule.reasons.push_back(static_cast<std::uint32_t>(integerOf(*reason).value_or(0)));
  }
  return rule;
}

std::string xidRulesDigest(const XidRules& rules) {
  std::string text;
  for (const auto& [code, action] : rules.actions) {
    text += fmt::format("{} {}\n", code, nameOf(action));
  }
  for (const auto& rule : rules.nvlink) {
    text += fmt::format("{} {} {} {} [{}] {} {}\n", rule.code, rule.fatal, rule.unitBeforeR575,
                        rule.unitFromR575, fmt::join(rule.reasons, ","), rule.statusBits,
                        nameOf(rule.action));
  }
  return sha256(text);
}

}  // namespace

void lowerXidRules(const Document& document, Lowering& lowering) {
  XidRules& rules = lowering.site.catalog.xids;
  // The order of a site's documents must not matter, so a code is in only one of them.
  std::map<int, const Node*> declared;
  for (const auto& other : lowering.documents.documents) {
    if (other.kind() != "XidRules" || other.builtIn != document.builtIn) continue;
    for (const auto& [name, codes] : other.spec()["actions"].entries) {
      for (const auto& item : codes->items) {
        const auto code = integerOf(*item);
        if (!code) continue;
        const auto [first, fresh] = declared.emplace(*code, item.get());
        if (&other != &document) continue;
        if (!fresh) {
          lowering.errors.add(*item, "Xid " + item->text + " is listed twice; it is also at " +
                                         first->second->place.position().text());
        }
        rules.actions[*code] = xidActionNamed(name->text).value_or(XidAction::Unspecified);
      }
    }
  }
  for (const auto& item : document.spec()["nvlink"].items) {
    rules.nvlink.push_back(nvlinkRuleOf(*item, lowering.errors));
  }
  rules.digest = xidRulesDigest(rules);
}

}  // namespace rackform::kinds
