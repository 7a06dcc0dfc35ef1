#pragma once

#include <memory>
#include <mutex>

#include "engine/contract/store.hpp"

namespace rackform::testing {

/// A store whose process dies at a chosen moment. Moment 0 is just before its first write to the
/// journal, 1 is just after it, and so on. From then on every write throws StoreError.
class MortalStore final : public Store {
 public:
  MortalStore(std::unique_ptr<Store> real, int moment) : real_(std::move(real)), left_(moment) {}

  void beginRun(const std::string& run, const std::vector<Step>& carried, Time now) override {
    journal([&] { real_->beginRun(run, carried, now); });
  }
  void finishRun(const std::string& run, Time now) override {
    journal([&] { real_->finishRun(run, now); });
  }
  Permission recordIntent(const StepRecord& record, const std::set<std::string>& scopes) override {
    auto permission = Permission::Granted;
    journal([&] { permission = real_->recordIntent(record, scopes); });
    return permission;
  }
  void record(const StepRecord& record) override {
    journal([&] { real_->record(record); });
  }

  void renewLeases() override { alive().renewLeases(); }
  void releaseLease(const std::string& scope) override { alive().releaseLease(scope); }
  void releaseLeases() override { alive().releaseLeases(); }
  void markProven(const std::string& bundle) override { alive().markProven(bundle); }
  void setStatuses(const Statuses& statuses) override { alive().setStatuses(statuses); }

  std::int64_t journalPosition() override { return real_->journalPosition(); }
  std::set<std::string> writtenByOthers(std::int64_t position, const std::string& run) override {
    return real_->writtenByOthers(position, run);
  }
  std::set<std::string> leftInVisits() override { return real_->leftInVisits(); }
  Values notes(const std::string& device) override { return real_->notes(device); }
  void editNotes(const std::string& device, const std::function<void(Values&)>& edit) override {
    alive().editNotes(device, edit);
  }
  std::map<std::string, Lease> acquireLeases(const std::set<std::string>& scopes) override {
    return real_->acquireLeases(scopes);
  }
  std::map<std::string, Lease> foreignLeases() override { return real_->foreignLeases(); }
  bool runFinished(const std::string& run) override { return real_->runFinished(run); }
  std::vector<StepRecord> recordsOf(const std::string& run) override {
    return real_->recordsOf(run);
  }
  std::vector<StepRecord> openRecords() override { return real_->openRecords(); }
  std::vector<StepRecord> history(const std::string& device, int limit) override {
    return real_->history(device, limit);
  }
  void hold(const std::vector<std::string>& devices, const Hold& hold) override {
    alive().hold(devices, hold);
  }
  void release(const std::vector<std::string>& devices) override { alive().release(devices); }
  std::map<std::string, Hold> holds() override { return real_->holds(); }
  std::set<std::string> provenBundles() override { return real_->provenBundles(); }
  void updateEvidence(const EvidenceUpdate& update) override {
    journal([&] { real_->updateEvidence(update); });
  }
  std::map<std::string, Evidence> evidenceOf(const std::vector<std::string>& devices) override {
    return real_->evidenceOf(devices);
  }
  std::map<std::string, Quarantine> quarantines() override { return real_->quarantines(); }
  std::vector<Trial> trials(const std::vector<std::string>& ids) override {
    return real_->trials(ids);
  }
  std::vector<Trial> openTrialsOn(const std::vector<std::string>& devices) override {
    return real_->openTrialsOn(devices);
  }
  Statuses statuses() override { return real_->statuses(); }

 private:
  Store& alive() {
    const std::scoped_lock lock(mutex_);
    if (left_ < 0) throw StoreError("killed");
    return *real_;
  }

  void journal(const std::function<void()>& write) {
    const std::scoped_lock lock(mutex_);
    if (--left_ < 0) throw StoreError("killed");
    write();
    if (--left_ < 0) throw StoreError("killed");
  }

  std::unique_ptr<Store> real_;
  std::mutex mutex_;
  int left_;
};

}  // namespace rackform::testing
