#include "providers/nvos/hazards.hpp"

#include "providers/nvos/steps.hpp"

namespace rackform::nvos {

std::optional<Report> findHazard(const Providers& others, const Step& write,
                                 const Attempt& attempt) {
  const std::string& tray = write.targets.at(0);
  const auto* controls = others.capability<Controls>(tray);
  if (controls == nullptr) throw Error("it has no BMC to ask whether it is safe to change");
  // What would stop the BMC's own power-off stops this write. That step is checked, never started.
  const Step off = controls->switchPower(tray, Power::Off, true, write.id + "/look");
  Report look;
  try {
    look = others.named(off.owner).check(off, {.firstLook = attempt.firstLook});
  } catch (const Unreachable&) {
    throw;
  } catch (const Error&) {
    // A new tray's BMC shows nothing until its own password is set, which may come after NVOS's.
    if (write.verb == verb::kPassword || write.verb == verb::kSave) return std::nullopt;
    throw;
  }
  if (look.state == Report::State::Ready) return std::nullopt;
  if (look.state != Report::State::Done) return look;
  return Report::ended({Outcome::Blocked,
                        "NVOS answers, yet its BMC says that the tray is off; check that the two "
                        "addresses belong to one tray",
                        Remedy::Plan});
}

}  // namespace rackform::nvos
