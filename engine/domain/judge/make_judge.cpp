#include "engine/domain/judge/tool_judge.hpp"
#include "engine/domain/training/judges.hpp"

namespace rackform {

std::unique_ptr<Judge> makeJudge(Tool tool, const Catalog& catalog, const Expectation& expected) {
  switch (tool) {
    case Tool::NvidiaSmi:
      return judging::makeNvidiaSmiJudge(catalog, expected);
    case Tool::Dcgmi:
      return judging::makeDcgmJudge(catalog, expected);
    case Tool::NcclTests:
      return judging::makeNcclJudge(catalog, expected);
    case Tool::Nvbandwidth:
      return judging::makeNvbandwidthJudge(catalog, expected);
    case Tool::IbWriteBw:
      return judging::makeIbWriteBwJudge(catalog, expected);
    case Tool::Ibstat:
      return judging::makePortsJudge(catalog, expected);
    case Tool::Fio:
      return judging::makeFioJudge(catalog, expected);
    case Tool::Xid:
      return judging::makeXidJudge(catalog, expected);
    case Tool::TrainingJob:
      return training::makeOwnJobJudge(catalog, expected);
    case Tool::Megatron:
    case Tool::Nemo:
    case Tool::Torchtitan:
    case Tool::Mlperf:
      break;
  }
  return training::makeFrameworkJudge(tool, catalog, expected);
}

}  // namespace rackform
