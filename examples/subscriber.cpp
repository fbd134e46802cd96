// Prints each expression with its age. It needs nlohmann-json3-dev: c++ -std=c++17 subscriber.cpp -o subscriber
#include <sys/socket.h>
#include <sys/un.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <nlohmann/json.hpp>

int main() {
    const char *path = std::getenv("MIEN_SOCKET");
    sockaddr_un address{AF_UNIX, {}};
    std::strncpy(address.sun_path, path ? path : "/run/mien/events.sock", sizeof address.sun_path - 1);
    const int link = socket(AF_UNIX, SOCK_STREAM, 0);
    const timeval silence{3, 0};  // heartbeats come every second
    setsockopt(link, SOL_SOCKET, SO_RCVTIMEO, &silence, sizeof silence);
    if (connect(link, reinterpret_cast<sockaddr *>(&address), sizeof address) != 0) {
        std::perror(address.sun_path);
        return 1;
    }

    FILE *lines = fdopen(link, "r");
    char *line = nullptr;
    size_t capacity = 0;
    while (getline(&line, &capacity, lines) > 0) {
        const auto event = nlohmann::json::parse(line, nullptr, false);
        if (event.is_discarded()) break;  // the daemon died in mid-line
        if (event["type"] == "bye") return 0;
        if (event["type"] != "expression" || event["label"].is_null()) continue;
        // On Linux, steady_clock is the daemon's CLOCK_MONOTONIC.
        const std::chrono::duration<double, std::milli> age =
            std::chrono::steady_clock::now().time_since_epoch() - std::chrono::microseconds(event["capture_us"].get<long long>());
        std::printf("face %d: %s, %.0f ms ago\n", event["face"].get<int>(), event["label"].get<std::string>().c_str(), age.count());
        std::fflush(stdout);
    }
    std::fputs("the daemon died or fell silent; forget its faces, and connect again\n", stderr);
    return 1;
}
