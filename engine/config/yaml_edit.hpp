#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rackform::config {

struct YamlEdit {
  std::vector<std::string> path;     // Plain keys, from the document's root.
  std::optional<std::string> value;  // One line of YAML that may stand in { }; none to remove.
};

/// Changes values in the document that holds `line`, and leaves every other byte, comments too, as
/// it is. `text` is decoded. No path may start with another. The result is read back, and an Error
/// is thrown unless exactly these values changed, as when one is shared through an anchor.
std::string editYaml(const std::string& text, int line, const std::vector<YamlEdit>& edits);

/// Printable text as a scalar that every reader of YAML takes for text.
std::string yamlQuoted(std::string_view text);

}  // namespace rackform::config
