#pragma once

// The report's page and its parts. A part that has nothing to say is empty.

#include "cli/views/report_html.hpp"
#include "cli/views/report_summary.hpp"

namespace rackform::cli::report {

Html page(const Summary& summary, Time now);

Html styleSheet();

// report_racks.cpp
Html verdictPart(const Summary& summary);
Html rackMapPart(const Summary& summary);
Html traysPart(const Summary& summary);

// report_faults.cpp
Html quarantinesPart(const Summary& summary);
Html withheldPart(const Summary& summary);
Html notReproducedPart(const Summary& summary);
Html outliersPart(const Summary& summary);
/// Why it did not pass.
std::string reasonOf(const Trial& trial);
/// Its outcome, as a word and a sign.
Html outcomeOf(const Trial& trial);
Html logTailOf(const Trial& trial);

// report_fabric.cpp
Html fabricsPart(const Summary& summary);

// report_stages.cpp
Html stagesPart(const Summary& summary);
Html measurementsPart(const Summary& summary);

// report_training.cpp
Html trainingPart(const Summary& summary);

// report_hardware.cpp
Html peaksPart(const Summary& summary);
Html settingsPart(const Summary& summary);

}  // namespace rackform::cli::report
