/* GPUs that are slow, fail, hang or give wrong answers. A fault lasts while its file, such as fail-0, is in
 * the folder that TRACKD_EMULATOR_FAULTS names. docs/reference/cuda.md lists them. */
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <mutex>
#include <string>
#include <thread>

#include "tests/emulator/emulator.h"

namespace emulator
{
namespace
{

const char *folder()
{
    return getenv("TRACKD_EMULATOR_FAULTS");
}

std::string path_of(const char *name, int device)
{
    return std::string(folder()) + "/" + name + "-" + std::to_string(device);
}

bool has(const char *name, int device)
{
    return folder() && access(path_of(name, device).c_str(), F_OK) == 0;
}

void mark(const char *name, int device)
{
    const int file = open(path_of(name, device).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0)
        fault("cannot write in %s", folder());
    close(file);
}

/* The device's entry in a list such as 10,20,40. The last stands for those after it. */
long delay_us_per_kib(int device)
{
    const char *list = getenv("TRACKD_EMULATOR_DELAY");
    for (int i = 0; list && i < device && strchr(list, ','); i++)
        list = strchr(list, ',') + 1;
    return list ? strtol(list, nullptr, 10) : 0;
}

} // namespace

cudaError_t check_health(int device)
{
    if (has("hang", device))
        mark("hung", device);
    while (has("hang", device))
        usleep(2000);
    return has("fail", device) ? failed(cudaErrorIllegalAddress) : cudaSuccess;
}

void notice_upload(int device, const void *bytes, size_t size)
{
    const auto holds = [=](const char *word) { return folder() && memmem(bytes, size, word, strlen(word)); };
    if (holds("GPU:FAIL"))
        mark("fail", device);
    if (holds("GPU:HANG"))
        mark("hang", device);
    if (holds("GPU:EXIT"))
        syscall(SYS_exit, 0); /* this thread alone, with no unwinding */
}

void tamper_with_download(int device, void *bytes, size_t size)
{
    if (has("wrong", device))
        memset(bytes, 0, size);
    const size_t spared = 256;
    if (size > spared && has("garbled", device))
        memset(static_cast<char *>(bytes) + spared, 0, size - spared);
}

/* A GPU's streams share it, but GPUs do not wait for each other. */
void spend_time(int device, size_t uploaded_bytes)
{
    static std::mutex busy[64];
    const std::lock_guard<std::mutex> hold(busy[device % std::size(busy)]);
    std::this_thread::sleep_for(std::chrono::microseconds(delay_us_per_kib(device) * uploaded_bytes / 1024));
}

} // namespace emulator
