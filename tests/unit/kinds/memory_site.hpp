#pragma once

#include <map>
#include <string>
#include <utility>

#include "engine/config/site_files.hpp"
#include "engine/kinds/load_site.hpp"

namespace rackform::testing {

/// A site in /site that exists only in memory.
class MemoryFiles final : public config::SiteFiles {
 public:
  explicit MemoryFiles(std::map<std::string, std::string> files) : files_(std::move(files)) {}

  std::string name() const override { return "site"; }
  std::filesystem::path directory() const override { return "/site"; }

  std::vector<config::SourceFile> list(config::Diagnostics& /*errors*/) const override {
    std::vector<config::SourceFile> found;
    for (const auto& file : files_) {
      if (file.first.ends_with(".yaml")) found.push_back({file.first, directory() / file.first});
    }
    return found;
  }

  std::string read(const std::filesystem::path& file) const override {
    return files_.at(file.lexically_relative(directory()));
  }
  bool isFile(const std::filesystem::path& path) const override {
    return files_.contains(path.lexically_relative(directory()));
  }
  std::filesystem::path identity(const std::filesystem::path& file) const override { return file; }

 private:
  std::map<std::string, std::string> files_;
};

/// `spec` starts on line 5.
inline std::string document(const std::string& kind, const std::string& name,
                            const std::string& spec) {
  return "--- # " + kind + "\n{apiVersion: rackform/v1, kind: " + kind + ",\nmetadata: {name: '" +
         name + "'},\nspec:\n" + spec + "}\n";
}

inline std::string plainSite() {
  return document("Site", "dh4", "{bmc: {password: {env: BMC_PASSWORD}}}");
}

/// Loads `yaml` as a.yaml, beside a Site with a password.
inline Site loadBesideSite(const std::string& yaml) {
  return loadSite(MemoryFiles({{"a.yaml", yaml}, {"site.yaml", plainSite()}}));
}

}  // namespace rackform::testing
