#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/contract/site.hpp"
#include "engine/contract/store.hpp"

namespace rackform {

/// Where each device stands, in order, from the state alone: as the last plan or apply saw it, or
/// as a running apply tells. Simulated evidence accepts a tray only if `simulated` is set.
std::vector<DeviceStatus> statusOf(const std::vector<const Device*>& devices, const Site& site,
                                   Store& store, bool simulated = false);

/// What a device's notes pin of its identity, such as "serial".
Values pinsIn(const Values& notes);

/// The pinned serial number, or else the declared one, unless another unit has been accepted in
/// that one's place. Empty if neither is known.
std::string serialOf(const Device& device, const Values& notes);

struct Replacement {
  Values pins;
  std::string serial;  // The declared one, if it is no longer expected.
};

/// Does what forgetIdentity() does. It stops expecting the declared serial number if that is the
/// pinned one, or if the device was last blocked for showing another. It may be the same unit
/// still, so its quarantine and its failed logins stay.
Replacement acceptReplacement(const Device& device, Store& store);

/// Forgets the pinned certificate and serial number, and all else that was noted of the old unit,
/// so that the next contact pins what is there now. Returns the pins.
Values forgetIdentity(const std::string& device, Store& store);

}  // namespace rackform
