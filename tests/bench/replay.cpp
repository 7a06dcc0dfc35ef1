// The floor that a live plan's CPU time is held against: its requests, sent by libcurl alone.
//
// usage: bench_replay THREADS LOGIN_JSON < SCRIPT
//
// In the script, a line with an origin begins a device, and its requests follow: "GET PATH",
// "POST PATH" to log in, and "DELETE" to log out. Exits with 1 unless every reply is a success and
// every device took one connection.

#include <curl/curl.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace {

struct Request {
  std::string method;
  std::string path;
};

struct Device {
  std::string origin;
  std::vector<Request> requests;
};

std::vector<Device> readScript(std::istream& input) {
  std::vector<Device> devices;
  for (std::string line; std::getline(input, line);) {
    if (line.starts_with("https://")) {
      devices.push_back({line, {}});
    } else if (!devices.empty()) {
      const auto space = line.find(' ');
      devices.back().requests.push_back(
          {line.substr(0, space), space == std::string::npos ? "" : line.substr(space + 1)});
    }
  }
  return devices;
}

/// One handle for all of a thread's devices. Options are set again only when they change.
class Replayer {
 public:
  explicit Replayer(const char* login) {
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_PROXY, "");
    set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
    set(CURLOPT_TIMEOUT, 30L);
    set(CURLOPT_CAINFO, nullptr);
    set(CURLOPT_CAPATH, nullptr);
    set(CURLOPT_SSL_VERIFYPEER, 0L);
    set(CURLOPT_SSL_VERIFYHOST, 0L);
    set(CURLOPT_SSL_SESSIONID_CACHE, 0L);  // No device is visited twice.
    set(CURLOPT_POSTFIELDS, login);
    set(CURLOPT_WRITEFUNCTION, discard);
    set(CURLOPT_HEADERFUNCTION, onHeader);
    set(CURLOPT_HEADERDATA, this);
  }

  void replay(const Device& device) {
    long connections = 0;
    set(CURLOPT_FORBID_REUSE, 0L);
    set(CURLOPT_HTTPGET, 1L);
    for (const Request& request : device.requests) {
      if (&request == &device.requests.back()) set(CURLOPT_FORBID_REUSE, 1L);
      if (request.method == "POST") {
        logIn(device.origin + request.path);
      } else if (request.method == "DELETE") {
        logOut(device.origin + sessionPath_);
      } else {
        perform(device.origin + request.path);
      }
      connections += info(CURLINFO_NUM_CONNECTS);
    }
    if (connections != 1) {
      throw std::runtime_error(device.origin + ": " + std::to_string(connections) + " connections");
    }
  }

 private:
  template <typename Value>
  void set(CURLoption option, Value value) {
    const CURLcode result = curl_easy_setopt(handle_.get(), option, value);
    if (result != CURLE_OK) throw std::runtime_error(curl_easy_strerror(result));
  }

  long info(CURLINFO what) const {
    long value = 0;
    curl_easy_getinfo(handle_.get(), what, &value);
    return value;
  }

  void sendHeader(const char* line) {
    headers_.reset(line == nullptr ? nullptr : curl_slist_append(nullptr, line));
    set(CURLOPT_HTTPHEADER, headers_.get());
  }

  void perform(const std::string& url) {
    set(CURLOPT_URL, url.c_str());
    const CURLcode result = curl_easy_perform(handle_.get());
    if (result != CURLE_OK) throw std::runtime_error(url + ": " + curl_easy_strerror(result));
    if (const long status = info(CURLINFO_RESPONSE_CODE); status / 100 != 2) {
      throw std::runtime_error(url + " answered " + std::to_string(status));
    }
  }

  void logIn(const std::string& url) {
    sendHeader("Content-Type: application/json");
    set(CURLOPT_POST, 1L);
    loggingIn_ = true;
    perform(url);
    loggingIn_ = false;
    set(CURLOPT_HTTPGET, 1L);
    sendHeader(tokenHeader_.c_str());
  }

  void logOut(const std::string& url) {
    set(CURLOPT_CUSTOMREQUEST, "DELETE");
    perform(url);
    set(CURLOPT_CUSTOMREQUEST, nullptr);
    sendHeader(nullptr);
  }

  void takeLoginHeader(std::string_view line) {
    line = line.substr(0, line.find('\r'));
    if (line.starts_with("X-Auth-Token: ")) tokenHeader_ = line;
    if (line.starts_with("Location: ")) sessionPath_ = line.substr(line.find(' ') + 1);
  }

  static std::size_t onHeader(char* data, std::size_t size, std::size_t count, void* replayer) {
    auto& self = *static_cast<Replayer*>(replayer);
    if (self.loggingIn_) self.takeLoginHeader({data, size * count});
    return size * count;
  }

  static std::size_t discard(char* /*data*/, std::size_t size, std::size_t count, void* /*to*/) {
    return size * count;
  }

  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, void (*)(CURL*)> handle_{curl_easy_init(), curl_easy_cleanup};
  bool loggingIn_ = false;
  std::string tokenHeader_;
  std::string sessionPath_;
};

}  // namespace

int main(int argc, char** argv) {
  const long threadCount = argc == 3 ? std::strtol(argv[1], nullptr, 10) : 0;
  if (threadCount < 1) {
    std::fputs("usage: bench_replay THREADS LOGIN_JSON < SCRIPT\n", stderr);
    return 1;
  }
  std::ios::sync_with_stdio(false);
  const auto devices = readScript(std::cin);
  if (devices.empty() || curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
    std::fputs(devices.empty() ? "the script has no device\n" : "libcurl did not start\n", stderr);
    return 1;
  }

  std::atomic<std::size_t> next = 0;
  std::atomic<bool> failed = false;
  const auto work = [&] {
    try {
      Replayer replayer(argv[2]);
      for (auto at = next++; at < devices.size() && !failed; at = next++) {
        replayer.replay(devices[at]);
      }
    } catch (const std::exception& error) {
      if (!failed.exchange(true)) std::fprintf(stderr, "%s\n", error.what());
    }
  };
  std::vector<std::thread> threads;
  while (std::ssize(threads) < threadCount && threads.size() < devices.size()) {
    threads.emplace_back(work);
  }
  for (auto& thread : threads) thread.join();
  return failed ? 1 : 0;
}
