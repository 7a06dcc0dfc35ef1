#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/config/diagnostics.hpp"
#include "engine/config/node.hpp"
#include "engine/config/site_files.hpp"

namespace rackform::config {

/// A document that has been through its schema: each value is right, or marked invalid.
struct Document {
  NodePtr root;
  bool builtIn = false;

  const std::string& kind() const { return (*root)["kind"].text; }
  const Node& name() const { return (*root)["metadata"]["name"]; }
  const Node& metadata() const { return (*root)["metadata"]; }
  const Node& spec() const { return (*root)["spec"]; }
};

struct DocumentSet {
  std::vector<Document> documents;  // The built-in catalog, then the site's by file and line.
  std::string unreadText;           // Of the documents too broken to have a kind and a name.
  bool hasUnreadFile = false;

  /// Whether what could not be read might declare `word`. If so, missing it is no new mistake.
  bool mightDeclare(std::string_view word) const {
    return hasUnreadFile || unreadText.find(word) != std::string::npos;
  }
};

/// Reads and checks the catalog and the site's files, less those that a document refers to.
DocumentSet readDocuments(const SiteFiles& files, Diagnostics& errors);

DocumentSet readBuiltInDocuments(Diagnostics& errors);

}  // namespace rackform::config
