// The process that the simulator's tests start in place of rackform.

#include <exception>

#include "providers/sim/simulator.hpp"

int main(int argc, char** argv) try {
  if (argc != 2) return 1;
  rackform::sim::serveAttached(argv[1]);
  return 0;
} catch (const std::exception&) {
  return 1;
}
