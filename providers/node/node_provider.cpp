#include "providers/node/node_provider.hpp"
