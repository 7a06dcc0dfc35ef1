#include "cli/stand_ins.hpp"

namespace rackform::cli {

void substituteImages(Site& /*site*/, const std::filesystem::path& /*directory*/) {}

}  // namespace rackform::cli
