#pragma once

// Private to this folder.

#include "providers/clients/http.hpp"
#include "providers/clients/http_connection.hpp"

namespace rackform::http {

/// Sends one request and reads its response. After a TransportError the connection must be dropped.
Response sendOver(Connection& connection, const Peer& peer, const Request& request);

}  // namespace rackform::http
