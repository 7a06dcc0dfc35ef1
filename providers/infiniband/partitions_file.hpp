#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "providers/infiniband/partitions.hpp"

namespace rackform::infiniband {

/// OpenSM's partitions.conf. A rule that no edit touches keeps its every byte.
class PartitionsFile {
 public:
  /// What OpenSM does without a file.
  static constexpr std::string_view kOpenFabric = "Default=0x7fff,ipoib : ALL=full, SELF=full ;\n";

  /// Throws an Error that gives the line, for all that OpenSM refuses or reads only by luck. A text
  /// with no rule gets kOpenFabric.
  explicit PartitionsFile(std::string_view text);

  /// Of the rule that members are added to.
  static std::string headFor(const std::string& name, PKey key);

  PartitionTable table() const;
  void apply(const std::vector<Edit>& edits);
  /// Throws Error rather than return a text that would not read back as table().
  std::string text() const;

 private:
  struct Item {
    std::string text;     // A member, a multicast group, or nothing for a line of comment.
    std::string comment;  // From its '#'.
    Guid port = 0;
  };

  struct Rule {
    std::string before;  // Comments and blank lines.
    std::string head;    // Up to the ':'.
    std::string source;  // As it was read; empty once it has been edited.
    PKey key = 0;        // 0 if OpenSM picks one.
    bool first = false;
    Membership usual = Membership::Limited;
    std::vector<Item> items;
  };

  class Reader;

  static Rule ruleWith(std::string_view head);
  static std::string textOf(const Rule& rule);
  void join(const Edit& edit);
  void setDefault(Membership membership);

  std::vector<Rule> rules_;
  std::string after_;
};

}  // namespace rackform::infiniband
