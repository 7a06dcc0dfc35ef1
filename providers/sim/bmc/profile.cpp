#include "providers/sim/bmc/profile.hpp"

#include "engine/base/names.hpp"

namespace rackform::sim {
namespace {

/// Gives each ID of a range, such as "CBC_[0-3]", an entry of its own.
template <class Entry>
std::vector<Entry> unrolled(const std::vector<Entry>& ranges, std::vector<Entry> after = {}) {
  std::vector<Entry> entries;
  for (const auto& range : ranges) {
    for (auto& id : expandRanges(range.id)) entries.emplace_back(range).id = std::move(id);
  }
  entries.insert(entries.end(), after.begin(), after.end());
  return entries;
}

constexpr const char* kErotSku = "0x4D35368B";

void setSku(Profile& profile, std::string_view glob, const std::string& sku) {
  for (auto& board : profile.chassis) {
    if (globMatches(glob, board.id)) board.sku = sku;
  }
}

void setTraySkus(Profile& tray) {
  setSku(tray, "*ERoT*", kErotSku);
  setSku(tray, "HGX_BMC_0", "0xB3000010");
  setSku(tray, "HGX_CPU_*", "0x23000038");
}

Profile computeTrayProfile(const std::string& gpuModel) {
  return {
      .system = "System_0",
      .manager = "BMC_0",
      .managerImage = "FW_BMC_0",
      .mainChassis = "Chassis_0",
      .leakDetectors = {"Chassis_0_LeakDetector_0_ColdPlate", "Chassis_0_LeakDetector_0_Manifold",
                        "Chassis_0_LeakDetector_1_ColdPlate", "Chassis_0_LeakDetector_1_Manifold"},
      .chassis = unrolled<Board>({
          {"HGX_BMC_0", "Component", "NVIDIA", "GB200 NVL"},
          {"HGX_CPLD_0", "Component", "Intel", "MAX10 10M08"},
          {"HGX_CPU_[0-1]", "Component", "NVIDIA", "Grace A02"},
          {"HGX_Chassis_0", "Zone", "NVIDIA", "GB200 NVL"},
          {"HGX_ERoT_BMC_0", "Component", "NVIDIA"},
          {"HGX_ERoT_CPU_[0-1]", "Component", "NVIDIA"},
          {"HGX_ERoT_FPGA_[0-1]", "Component", "NVIDIA"},
          {"HGX_FPGA_[0-1]", "Component", "NVIDIA", "NA"},
          {"HGX_GPU_[0-3]", "Component", "NVIDIA", gpuModel},
          {"HGX_IRoT_GPU_[0-3]", "Component", "NVIDIA"},
          {"HGX_ProcessorModule_[0-1]", "Module", "NVIDIA", "PG548"},
      }),
      .gpuModel = gpuModel,
      .computeTray = true,
      .hasBios = true,
      .meanLatency = Duration(220),
      .worstLatency = Duration(2900)};
}

Profile gb200Profile() {
  Profile tray = computeTrayProfile("NVIDIA GB200");
  tray.vendor = "NVIDIA";
  tray.product = "GB200 NVL";
  const std::vector<Board> boards{
      {"BMC_0", "Component", "NVIDIA", "GB200 NVL"},
      {"CBC_[0-3]", "Component", "Nvidia", "1-SLOT GB CBC"},
      {"CPLD_[0-3]", "Module", "Lattice", "BP"},
      {"Chassis_0", "Shelf", "NVIDIA", "GB200 NVL"},
      {"ERoT_BMC_0", "Component", "NVIDIA"},
      {"IO_Board_[0-1]", "Component", "NVIDIA", "P4768-B01"},
      {"IRoT_CX7_0", "Component", "NVIDIA"},
      {"NVME_M2_0", "Component", "NVIDIA", "M.2 Backplane"},
      {"PDB_0", "Component", "NVIDIA", "P5859 B01"},
      {"Riser_Slot[1-2]_BlueField_3_DPU", "Component", "Nvidia", "BlueField-3 DPU"},
      {"StorageBackplane_[0-1]", "Component", "NVIDIA", "E1.S Backplane"},
  };
  tray.chassis = unrolled(boards, tray.chassis);
  const std::string erot = "01.03.0262.0000_n04";
  tray.firmware = unrolled<Component>({
      {"CX7_0", "28.42.1234", "0x0001"},
      {"FW_BMC_0", "GB200Nvl-24.12-8", "0x0010"},
      {"FW_CPLD_[0-1]", "0x00 0x0b 0x03 0x04"},
      {"FW_CPLD_[2-3]", "0x00 0x10 0x01 0x0f"},
      {"FW_ERoT_BMC_0", erot, "0xFF00"},
      {"NIC_[0-1]", "32.41.1300", "0x0001"},
      {"UEFI", "buildbrain-gcid-38635631", "UEFI"},
      {"HGX_FW_BMC_0", "GB200Nvl-24.12-8", "0x0010"},
      {"HGX_FW_CPLD_0", "0.1C"},
      {"HGX_FW_CPU_[0-1]", "02.03.13", "0x0038"},
      {"HGX_FW_ERoT_BMC_0", erot, "0xFF00"},
      {"HGX_FW_ERoT_CPU_[0-1]", erot, "0xFF00"},
      {"HGX_FW_ERoT_FPGA_[0-1]", erot, "0xFF00"},
      {"HGX_FW_FPGA_[0-1]", "1.1C", "0x0050"},
      {"HGX_FW_GPU_0", "97.00.6C.00.03", "0xC000"},
      {"HGX_FW_GPU_1", "97.00.72.00.00", "0xC000"},
      {"HGX_FW_GPU_[2-3]", "97.00.6C.00.03", "0xC000"},
      {"HGX_InfoROM_GPU_[0-3]", "G548.0201.00.03", "0xC010"},
      {"HGX_PCIeSwitchConfig_0", "01300524"},
  });
  setTraySkus(tray);
  setSku(tray, "HGX_FPGA_*", "0x00000050");
  return tray;
}

Profile gb300Profile() {
  Profile tray = computeTrayProfile("NVIDIA GB300");
  tray.vendor = "Supermicro";
  tray.product = "GB NVL";
  tray.restartsAfterOwnFlash = true;
  const std::vector<Board> boards{
      {"BMC_0", "Module", "Supermicro", "GB NVL"},
      {"CBC_[0-3]", "Component", "Nvidia", "18x1RU CBL Cartridge"},
      {"CPLD_[0-1]", "Module", "Lattice", "BP"},
      {"Chassis_0", "Shelf", "Supermicro", "GB NVL"},
      {"IO_Board_[0-1]", "Component", "Nvidia", "ConnectX-8 800GE 2P NIC"},
      {"IRoT_BF3_1", "Component", "NVIDIA"},
      {"IRoT_CX8_[0-3]", "Component", "NVIDIA"},
      {"NVME_M2_0", "Component", "Supermicro", "M.2 Backplane"},
      {"PDB_0", "Component", "SUPERMICRO", "AOM-PDB-B3"},
      {"Riser_Slot2_BlueField_3_Card", "Component", "Nvidia", "BlueField-3 DPU"},
      {"StorageBackplane_[0-1]", "Component", "Supermicro", "E1.S Backplane"},
  };
  tray.chassis = unrolled(boards, tray.chassis);
  const std::string erot = "01.04.0031.0000_n04";
  tray.firmware = unrolled<Component>({
      {"AB86B73D_8D56_41E4_971E_B11DB71F2E33", "2.1b", "AB86B73D-8D56-41E4-971E-B11DB71F2E33"},
      {"CX8_[0-3]", "40.45.3048", "0x0001"},
      {"FW_BMC_0", "70.01.00.09"},
      {"FW_CPLD_[0-1]", "0a"},
      {"NIC_1", "32.44.1600", "0x0001"},
      {"HGX_FW_BMC_0", "GB200Nvl-25.07-7", "0x0010"},
      {"HGX_FW_CPLD_0", "0.22"},
      {"HGX_FW_CPU_[0-1]", "33", "0x0038"},
      {"HGX_FW_ERoT_BMC_0", erot, "0xFF00"},
      {"HGX_FW_ERoT_CPU_[0-1]", erot, "0xFF00"},
      {"HGX_FW_ERoT_FPGA_[0-1]", erot, "0xFF00"},
      {"HGX_FW_FPGA_[0-1]", "1.44", "0x0050"},
      {"HGX_FW_GPU_[0-3]", "97.10.3E.00.05", "0xC000"},
      {"HGX_InfoROM_GPU_[0-3]", "G548.0301.00.03", "0xC010"},
      {"HGX_PCIeSwitchConfig_0", "01151024"},
  });
  setTraySkus(tray);
  setSku(tray, "HGX_FPGA_*", "0x03040250");
  setSku(tray, "HGX_GPU_*", "0x6C070000");
  for (const char* second : {"HGX_GPU_1", "HGX_GPU_3"}) setSku(tray, second, "0x6D070000");
  return tray;
}

/// The baseboard is NVIDIA's whoever builds the tray, so only the BMC's side changes.
Profile withAmiBmc(Profile tray, const std::string& builder, const std::string& model) {
  tray.vendor = "AMI";
  tray.product = "AMI Redfish Server";
  tray.builder = builder;
  tray.model = model;
  tray.managerImage = "BMC";
  tray.openBmc = tray.restartsAfterOwnFlash = false;
  tray.ami = true;
  tray.meanLatency = Duration(530);
  tray.worstLatency = Duration(21000);
  std::erase_if(tray.firmware, [](const Component& component) { return !onHmc(component.id); });
  tray.firmware.insert(tray.firmware.begin(), {"BMC", "3.00.0"});
  std::erase_if(tray.chassis,
                [](const Board& board) { return board.id == "PDB_0" || board.id == "ERoT_BMC_0"; });
  for (auto& board : tray.chassis) {
    if (board.manufacturer == "Supermicro") board.manufacturer = builder;
    if (board.id == "Chassis_0") board = {board.id, "RackMount", builder, model};
  }
  return tray;
}

Profile switchProfile() {
  const std::string erot = "01.04.0026.0000_n04";
  std::vector<std::string> detectors = expandRanges("leakage[1-6]");
  detectors.emplace_back("leakage_aggr");
  Profile tray{.vendor = "NVIDIA",
               .product = "P3809",
               .model = "N5110_LD",
               .system = "System_0",
               .manager = "BMC_0",
               .managerImage = "MGX_FW_BMC_0",
               .mainChassis = "MGX_BMC_0",
               .leakDetectors = detectors,
               .chassis = unrolled<Board>({
                   {"BMC_eeprom", "Module", "NVIDIA", "P3809"},
                   {"CPLD_0", "Module", "Lattice", "LCMXO3D"},
                   {"MGX_BMC_0", "Component", "NVIDIA", "P3809"},
                   {"MGX_ERoT_BMC_0", "Component", "NVIDIA"},
                   {"MGX_ERoT_CPU_0", "Component", "NVIDIA"},
                   {"MGX_ERoT_FPGA_0", "Component", "NVIDIA"},
                   {"MGX_ERoT_NVSwitch_[0-1]", "Component", "NVIDIA"},
                   {"MGX_NVSwitch_[0-1]", "Component", "NVIDIA", "N5110_LD"},
                   {"SYS_eeprom", "Module", "NVIDIA", "N5110_LD"},
                   {"System_0", "Component", "NVIDIA", "N5110_LD"},
               }),
               .firmware = unrolled<Component>({
                   {"CPLD_0", "0.00"},
                   {"MGX_FW_BMC_0", "88.0002.1950", "0x001B"},
                   {"MGX_FW_CPU_0", "0ACTV_00.01.022", "0x00DA"},
                   {"MGX_FW_ERoT_BMC_0", erot, "0xFF00"},
                   {"MGX_FW_ERoT_CPU_0", erot, "0xFF00"},
                   {"MGX_FW_ERoT_FPGA_0", erot, "0xFF00"},
                   {"MGX_FW_ERoT_NVSwitch_[0-1]", erot, "0xFF00"},
                   {"MGX_FW_FPGA_0", "0.1A", "0x005C"},
                   {"MGX_FW_NVSwitch_[0-1]", "35_2014_4652", "0x00CF"},
               }),
               .expands = false,
               .alwaysOn = true,
               .minPassword = 12,
               .maxPassword = 64,
               .lockoutThreshold = 10,
               .meanLatency = Duration(45),
               .worstLatency = Duration(600)};
  setSku(tray, "*ERoT*", kErotSku);
  setSku(tray, "MGX_NVSwitch_*", "0x601100CF");
  return tray;
}

Profile shelfProfile() {
  return {.vendor = "Delta Electronics Inc.",
          .manager = "PMC_0",
          .managerImage = "FW_PMC_primary",
          .mainChassis = "PowerShelf_0",
          .chassis = {{"PowerShelf_0", "RackMount", "DELTA", "AHE50V660A33KWR", "AHE50V660A33KWR"}},
          .firmware = unrolled<Component>({{"FW_PMC_primary", "3.2.4"},
                                           {"FW_PMC_alt", "    "},
                                           {"FW_ERoT_BMC_0", "01.03.0262.0000_n04"},
                                           {"FW_PSU_[1-6]", "01050105"}}),
          .alwaysOn = true,
          .managerFlashTime = std::chrono::minutes(10),
          .supplyFlashTime = std::chrono::minutes(30),
          .maxPassword = 64,
          .meanLatency = Duration(100),
          .worstLatency = Duration(1500)};
}

/// The suffix of its controller's ID changes with the image on a real one, and does not here.
Profile liteOnProfile() {
  const std::string maker = "LITE-ON TECHNOLOGY CORP.";
  Profile shelf = shelfProfile();
  shelf.vendor.clear();
  shelf.manager = "bmc";
  shelf.managerImage = "pmc_86ae677a";
  shelf.mainChassis = "powershelf";
  shelf.chassis = {{"PowerShelf_0", "Shelf", maker, "PF-1333-7RB"},
                   {"powershelf", "Shelf", maker, "PF-1333-7RB"}};
  shelf.firmware =
      unrolled<Component>({{shelf.managerImage, "r1.3.9"}, {"FW_PSU_[0-5]", "0x1 / 0x1"}});
  shelf.expands = false;
  shelf.managerFlashTime = std::chrono::minutes(20);
  return shelf;
}

Profile coolingProfile() {
  return {.manager = "CDU",
          .managerImage = "CDU",
          .mainChassis = "CDU",
          .leakDetectors = {"Overflow", "Moisture"},
          .chassis = {{"CDU", "RackMount", "Generic", "Coolant Distribution Unit"}},
          .firmware = {{"CDU", "3.2.0"}},
          .openBmc = false,
          .maxPassword = 64,
          .meanLatency = Duration(100),
          .worstLatency = Duration(1500)};
}

Profile dpuProfile() {
  const std::string maker = "https://www.mellanox.com";
  const std::string card = "BlueField-3 SmartNIC Main Card";
  return {.vendor = "Nvidia",
          .product = "Nvidia-BMCMezz",
          .builder = maker,
          .model = card,
          .system = "Bluefield",
          .manager = "Bluefield_BMC",
          .managerImage = "BMC_Firmware",
          .mainChassis = "Card1",
          .chassis = {{"Bluefield_BMC", "Component", "Nvidia", "Nvidia-BMCMezz"},
                      {"Bluefield_ERoT", "Component", "NVIDIA", "", "0x4B353681"},
                      {"Card1", "Card", maker, card}},
          .firmware = {{"BMC_Firmware", "BF-24.10-10", "0x0018"},
                       {"Bluefield_FW_ERoT", "00.02.0182.0000_n02"},
                       {"DPU_BSP", "4.9.0.13378"},
                       {"DPU_NIC", "32.43.1008"},
                       {"DPU_UEFI", "4.9.0-46-g7e3911bd4d"},
                       {"golden_image_nic", "version not available"}},
          .alwaysOn = true,
          .managerFlashTime = std::chrono::minutes(15),
          .minPassword = 12,
          .lockoutThreshold = 10,
          .meanLatency = Duration(220),
          .worstLatency = Duration(2900)};
}

Profile serverProfile() {
  return {.vendor = "Generic",
          .product = "Rack Server",
          .system = "1",
          .manager = "1",
          .managerImage = "BMC",
          .mainChassis = "1",
          .chassis = {{"1", "RackMount", "Generic", "Rack Server"}},
          .firmware = {{"BMC", "1.45.0"}, {"BIOS", "2.10.1"}},
          .hasBios = true,
          .openBmc = false,
          .maxPassword = 64,
          .meanLatency = Duration(530),
          .worstLatency = Duration(21000)};
}

}  // namespace

const Profile& profileOf(Hardware hardware) {
  static const std::map<Hardware, Profile> profiles{
      {Hardware::Gb200Tray, gb200Profile()},
      {Hardware::Gb300Tray, gb300Profile()},
      {Hardware::SwitchTray, switchProfile()},
      {Hardware::PowerShelf, shelfProfile()},
      {Hardware::Server, serverProfile()},
      {Hardware::LenovoTray, withAmiBmc(gb300Profile(), "Lenovo", "HG634N_V2")},
      {Hardware::DellTray, withAmiBmc(gb200Profile(), "Dell Inc.", "GB200 NVL")},
      {Hardware::LiteOnShelf, liteOnProfile()},
      {Hardware::CoolingUnit, coolingProfile()},
      {Hardware::Dpu, dpuProfile()}};
  return profiles.at(hardware);
}

}  // namespace rackform::sim
