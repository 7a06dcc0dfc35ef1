set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.81 REQUIRED COMPONENTS json filesystem)
if(Boost_VERSION VERSION_GREATER_EQUAL 1.86) # Boost.Process is no longer headers alone.
  find_package(Boost REQUIRED COMPONENTS process)
  link_libraries(Boost::process)
endif()
find_package(CLI11 REQUIRED)
find_package(CURL 7.80 REQUIRED)
find_package(fmt REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libssh2 REQUIRED IMPORTED_TARGET libssh2>=1.10) # The client.
pkg_check_modules(libssh REQUIRED IMPORTED_TARGET libssh>=0.9) # The simulator's server.
find_package(pugixml REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Threads REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(ZLIB REQUIRED)
