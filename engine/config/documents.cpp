#include "engine/config/documents.hpp"

#include <algorithm>
#include <set>

#include "engine/base/embedded.hpp"
#include "engine/config/limits.hpp"
#include "engine/config/schema.hpp"
#include "engine/config/yaml_reader.hpp"

namespace rackform::config {
namespace {

/// Kept apart from the others until it is known whether the file is part of the site.
struct FileReading {
  std::shared_ptr<const SourceFile> file;
  DocumentSet content;
  Diagnostics errors;
  std::vector<std::filesystem::path> referredFiles;
};

bool checkKind(const Node& root, FileReading& reading) {
  if (root.isInvalid()) return false;
  const Node& kind = root["kind"];
  const auto kinds = knownKinds();
  if (kind.isScalar() && std::ranges::find(kinds, kind.text) != kinds.end()) return true;
  if (kind.isAbsent()) {
    reading.errors.add(root,
                       "a document needs 'apiVersion', 'kind', 'metadata' and 'spec', and "
                       "this one has no 'kind'");
  } else if (kind.isScalar()) {
    const auto hint = suggestion(kind.text, kinds);
    reading.errors.add(kind, "unknown kind " + inQuotes(kind.text) + hint);
    if (hint.ends_with('?')) reading.content.unreadText += hint;
  } else if (!kind.isInvalid()) {
    reading.errors.add(kind, "'kind' must be " + alternatives(kinds));
  }
  return false;
}

void readContent(FileReading& reading, std::string_view bytes, std::size_t& nodesLeft) {
  for (const auto& [root, text] : readYaml(reading.file, bytes, nodesLeft, reading.errors)) {
    if (checkKind(*root, reading)) {
      const Document document{
          checkDocument(root, (*root)["kind"].text, reading.errors, reading.referredFiles)};
      reading.content.documents.push_back(document);
      if (document.name().isScalar()) continue;
    }
    reading.content.unreadText += text;
  }
}

std::vector<Document> readCatalog(Diagnostics& errors) {
  std::vector<Document> catalog;
  std::size_t nodesLeft = kMaxNodes;
  for (const auto& [path, text] : embeddedFiles()) {
    if (!path.starts_with("schemas/catalog/")) continue;
    FileReading reading{std::make_shared<const SourceFile>(SourceFile{std::string(path)})};
    readContent(reading, text, nodesLeft);
    errors.addAll(reading.errors);
    for (const auto& document : reading.content.documents) catalog.push_back({document.root, true});
  }
  return catalog;
}

/// Drops secrets and other data. What such a file itself refers to counts for nothing.
void dropReferredFiles(std::vector<FileReading>& readings, const SiteFiles& files) {
  using Paths = std::set<std::filesystem::path>;
  const auto referredOutside = [&](const Paths& ignored) {
    Paths referred;
    for (const auto& reading : readings) {
      const auto self = files.identity(reading.file->location);
      if (ignored.contains(self)) continue;
      for (const auto& path : Paths(reading.referredFiles.begin(), reading.referredFiles.end())) {
        if (auto other = files.identity(path); other != self) referred.insert(std::move(other));
      }
    }
    return referred;
  };
  const Paths referred = referredOutside(referredOutside({}));
  std::erase_if(readings, [&](const FileReading& reading) {
    return referred.contains(files.identity(reading.file->location));
  });
}

/// A file with no document in it may be a secret whose reference is in a broken document.
bool mightBeReferred(const FileReading& reading, const std::vector<FileReading>& all) {
  if (!reading.content.documents.empty() || reading.errors.empty()) return false;
  if (reading.content.unreadText.find("rackform/") != std::string::npos) return false;
  const auto name = reading.file->location.filename().string();
  return std::ranges::any_of(all, [&](const FileReading& other) {
    const auto& text = other.content.unreadText;
    return text.find("rackform/") != std::string::npos && text.find(name) != std::string::npos;
  });
}

}  // namespace

DocumentSet readDocuments(const SiteFiles& files, Diagnostics& errors) {
  DocumentSet set{readCatalog(errors)};
  Diagnostics listingErrors;
  std::vector<FileReading> readings;
  std::size_t nodesLeft = kMaxNodes;
  for (auto& file : files.list(listingErrors)) {
    auto& reading = readings.emplace_back();
    reading.file = std::make_shared<const SourceFile>(std::move(file));
    try {
      readContent(reading, files.read(reading.file->location), nodesLeft);
    } catch (const Error& error) {
      reading.errors.add({reading.file->name}, error.what());
      reading.content.hasUnreadFile = true;
    }
  }
  errors.addAll(listingErrors);
  set.hasUnreadFile = !listingErrors.empty();

  dropReferredFiles(readings, files);
  for (const auto& reading : readings) {
    if (mightBeReferred(reading, readings)) continue;
    const auto& content = reading.content;
    errors.addAll(reading.errors);
    set.documents.insert(set.documents.end(), content.documents.begin(), content.documents.end());
    set.unreadText += content.unreadText;
    set.hasUnreadFile = set.hasUnreadFile || content.hasUnreadFile;
  }
  return set;
}

DocumentSet readBuiltInDocuments(Diagnostics& errors) {
  return {readCatalog(errors)};
}

}  // namespace rackform::config
