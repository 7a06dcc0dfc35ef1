cmake_minimum_required(VERSION 3.22)
project(rackform VERSION 0.1.0 DESCRIPTION "Cluster-as-code for NVL72 racks" LANGUAGES CXX)

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Folders.cmake)

rackform_library(engine/base LINKS fmt::fmt OpenSSL::Crypto Boost::json Threads::Threads)
rackform_embed(rackform_base programs/*.py schemas/*)
rackform_library(engine/config LINKS rackform_base yaml-cpp)
rackform_library(engine/inventory LINKS rackform_base)
rackform_library(engine/domain LINKS rackform_config pugixml::pugixml ZLIB::ZLIB)
rackform_library(engine/contract LINKS rackform_config rackform_inventory rackform_domain)
rackform_library(engine/kinds LINKS rackform_contract)
rackform_library(engine/plan LINKS rackform_contract)
rackform_library(engine/run LINKS rackform_plan)
rackform_library(engine/workflows LINKS rackform_run)

rackform_library(providers/clients LINKS rackform_contract CURL::libcurl OpenSSL::SSL
                 Boost::filesystem PkgConfig::libssh2)
rackform_library(providers/state LINKS rackform_contract SQLite::SQLite3)
rackform_library(providers/redfish LINKS rackform_clients)
rackform_library(providers/node LINKS rackform_clients rackform_run)
rackform_library(providers/nvos LINKS rackform_clients)
rackform_library(providers/boot LINKS rackform_clients)
rackform_library(providers/dhcp LINKS rackform_clients)
rackform_library(providers/infiniband LINKS rackform_clients)
rackform_library(providers/cumulus LINKS rackform_clients)
rackform_library(providers/sim LINKS rackform_base OpenSSL::SSL PkgConfig::libssh)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(rackform ${cli_sources})
target_compile_definitions(rackform PRIVATE RACKFORM_VERSION="${PROJECT_VERSION}")
target_link_libraries(rackform PRIVATE rackform_kinds rackform_workflows rackform_state
                      rackform_redfish rackform_node rackform_nvos rackform_boot rackform_dhcp
                      rackform_infiniband rackform_cumulus rackform_sim
                      CLI11::CLI11 ZLIB::ZLIB)

option(RACKFORM_TESTS "Build the tests and benchmarks" ON)
if(RACKFORM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

include(cmake/Package.cmake)
