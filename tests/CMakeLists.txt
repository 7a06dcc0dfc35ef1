find_package(doctest REQUIRED)

add_library(unit_main STATIC unit/main.cpp)
target_link_libraries(unit_main PUBLIC doctest::doctest)
target_compile_definitions(unit_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS
                           RACKFORM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# unit/<folder>/*.cpp becomes the program test_<folder>.
function(rackform_unit_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS unit/${folder}/*.cpp)
  add_executable(test_${folder} ${sources})
  target_compile_options(test_${folder} PRIVATE -O0)
  target_link_libraries(test_${folder} PRIVATE unit_main ${ARGN})
  add_test(NAME ${folder} COMMAND test_${folder})
endfunction()

rackform_unit_tests(base rackform_base)
rackform_unit_tests(config rackform_config)
rackform_unit_tests(kinds rackform_kinds)
rackform_unit_tests(engine rackform_workflows rackform_state)
rackform_unit_tests(clients rackform_clients)
rackform_unit_tests(redfish rackform_redfish rackform_kinds)
target_sources(test_redfish PRIVATE unit/clients/fixtures.cpp unit/clients/loopback_server.cpp)
rackform_unit_tests(sim rackform_sim)
rackform_unit_tests(node rackform_node)
rackform_unit_tests(judge rackform_kinds)
rackform_unit_tests(training rackform_kinds)
rackform_unit_tests(fabric_design rackform_domain)
rackform_unit_tests(isolation rackform_domain)
rackform_unit_tests(burn_in rackform_workflows rackform_kinds rackform_state)
rackform_unit_tests(delivery rackform_kinds rackform_workflows)
rackform_unit_tests(firmware rackform_redfish rackform_kinds)
target_sources(test_firmware PRIVATE unit/clients/fixtures.cpp unit/clients/loopback_server.cpp)
rackform_unit_tests(nvos rackform_nvos rackform_kinds)
target_sources(test_nvos PRIVATE unit/clients/fixtures.cpp unit/clients/loopback_server.cpp)
rackform_unit_tests(boot rackform_boot rackform_kinds rackform_state)
rackform_unit_tests(dhcp rackform_dhcp rackform_kinds)
rackform_unit_tests(settings rackform_node rackform_kinds)
rackform_unit_tests(floor rackform_workflows rackform_kinds rackform_state)

add_executable(sim_process unit/sim_process/main.cpp)
target_link_libraries(sim_process PRIVATE rackform_sim)
add_dependencies(test_sim sim_process)

# The benchmark's floor, so it links none of the project's code.
add_executable(bench_replay bench/replay.cpp)
target_link_libraries(bench_replay PRIVATE CURL::libcurl Threads::Threads)

add_executable(bench_isolation bench/isolation.cpp)
target_link_libraries(bench_isolation PRIVATE rackform_domain)

add_library(kill_at_commit MODULE e2e/kill_at_commit.cpp)
target_link_libraries(kill_at_commit PRIVATE SQLite::SQLite3 ${CMAKE_DL_LIBS})
