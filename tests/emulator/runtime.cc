/* The part of the CUDA runtime that the module uses: devices, streams, events and copies. */
#include <algorithm>
#include <chrono>
#include <cstdarg>
#include <cstdio>
#include <fstream>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tests/emulator/emulator.h"

struct CUstream_st {
    int device;
    std::vector<std::function<void()>> queue;
    size_t uploaded_bytes = 0; /* since the last wait */
};

struct CUevent_st {
    int device;
    cudaStream_t recorded;
    /* When its stream came to it, if it keeps time. Work that is queued may outlive the event. */
    std::shared_ptr<std::optional<std::chrono::steady_clock::time_point>> reached;
};

namespace emulator
{
namespace
{

thread_local int selected;
thread_local cudaError_t last_error;

CUstream_st &stream_of(cudaStream_t stream)
{
    thread_local CUstream_st default_stream;
    default_stream.device = selected;
    return stream ? *stream : default_stream;
}

void log_wait(size_t queued)
{
    if (const char *path = getenv("TRACKD_EMULATOR_WAITS"))
        std::ofstream(path, std::ios::app) << queued << '\n';
}

} // namespace

void fault(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("CUDA emulator: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    abort();
}

long setting(const char *name, long fallback)
{
    const std::string variable = std::string("TRACKD_EMULATOR_") + name;
    const char *text = getenv(variable.c_str());
    if (!text)
        return fallback;
    char *end = nullptr;
    const long value = strtol(text, &end, 10);
    if (end == text || *end || value < 0)
        fault("%s must be a number", variable.c_str());
    return value;
}

int capability()
{
    return (int)setting("SM", 90);
}

int current_device()
{
    return selected;
}

cudaError_t failed(cudaError_t status)
{
    return last_error = status;
}

cudaError_t enqueue(cudaStream_t stream, std::function<void()> work)
{
    if (stream_of(stream).device != selected)
        return failed(cudaErrorInvalidResourceHandle);
    stream_of(stream).queue.push_back(std::move(work));
    return cudaSuccess;
}

} // namespace emulator

using namespace emulator;

cudaError_t cudaGetLastError()
{
    return std::exchange(last_error, cudaSuccess);
}

const char *cudaGetErrorString(cudaError_t status)
{
    switch (status) {
    case cudaErrorMemoryAllocation:
        return "out of memory";
    case cudaErrorInvalidValue:
        return "invalid argument";
    case cudaErrorInvalidConfiguration:
        return "invalid configuration argument";
    case cudaErrorInvalidResourceHandle:
        return "invalid resource handle";
    case cudaErrorIllegalAddress:
        return "an illegal memory access was encountered";
    default:
        return "unknown error";
    }
}

cudaError_t cudaGetDeviceCount(int *count)
{
    *count = (int)setting("GPUS", 1);
    return *count > 0 ? cudaSuccess : failed(cudaErrorNoDevice);
}

cudaError_t cudaSetDevice(int device)
{
    if (device != selected && (device < 0 || device >= setting("GPUS", 1)))
        return failed(cudaErrorInvalidDevice);
    selected = device;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *card, int device)
{
    *card = {};
    card->pciBusID = device + 1;
    snprintf(card->name, sizeof card->name, "CUDA emulator");
    card->major = capability() / 10;
    card->minor = capability() % 10;
    card->multiProcessorCount = (int)setting("MULTIPROCESSORS", 1);
    card->totalGlobalMem = memory_bytes();
    return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes)
{
    *total_bytes = memory_bytes();
    *free_bytes = *total_bytes - std::min(*total_bytes, allocated_bytes(selected));
    return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void * /*kernel*/)
{
    *attributes = {};
    attributes->ptxVersion = capability();
    return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void * /*kernel*/, cudaFuncAttribute /*attribute*/, int /*value*/)
{
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned /*flags*/)
{
    *stream = new CUstream_st{selected, {}};
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    CUstream_st &waited = stream_of(stream);
    const auto queue = std::exchange(waited.queue, {});
    if (const cudaError_t status = check_health(waited.device))
        return status;
    spend_time(waited.device, std::exchange(waited.uploaded_bytes, 0));

    static std::mutex running;
    const std::lock_guard<std::mutex> hold(running);
    log_wait(queue.size());
    set_accessible(waited.device, true);
    for (const auto &work : queue)
        work();
    set_accessible(waited.device, false);
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    if (!stream->queue.empty())
        fault("a stream was destroyed with work that nobody waited for");
    delete stream;
    return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    *event = new CUevent_st{selected, nullptr, nullptr};
    if (!(flags & cudaEventDisableTiming))
        (*event)->reached = std::make_shared<decltype(CUevent_st::reached)::element_type>();
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    if (event->device != stream_of(stream).device)
        return failed(cudaErrorInvalidResourceHandle);
    event->recorded = stream;
    if (!event->reached)
        return cudaSuccess;
    event->reached->reset();
    return enqueue(stream, [reached = event->reached] { *reached = std::chrono::steady_clock::now(); });
}

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end)
{
    if (!start->reached || !end->reached || !start->recorded || !end->recorded)
        return failed(cudaErrorInvalidResourceHandle);
    if (!*start->reached || !*end->reached)
        return failed(cudaErrorNotReady);
    *ms = std::chrono::duration<float, std::milli>(**end->reached - **start->reached).count();
    return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    return cudaStreamSynchronize(event->recorded);
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    delete event;
    return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    const bool upward = kind == cudaMemcpyHostToDevice;
    if ((!upward && kind != cudaMemcpyDeviceToHost) || !is_device_memory(upward ? to : from, bytes))
        return failed(cudaErrorInvalidValue);
    if (stream && !is_pinned_memory(upward ? from : to, bytes))
        fault("a lane copies %zu bytes of pageable memory, which would stall it", bytes);
    if (stream && upward) {
        stream->uploaded_bytes += bytes;
        notice_upload(selected, from, bytes);
    }
    return enqueue(stream, [=, device = selected, caller = __builtin_return_address(0)] {
        refuse_unset(from, upward ? 0 : bytes, caller);
        memcpy(to, from, bytes);
        if (!upward)
            tamper_with_download(device, to, bytes);
    });
}

cudaError_t cudaMemsetAsync(void *to, int byte, size_t bytes, cudaStream_t stream)
{
    if (!is_device_memory(to, bytes))
        return failed(cudaErrorInvalidValue);
    return enqueue(stream, [=] { memset(to, byte, bytes); });
}
