/* Device and pinned memory. Each allocation has its own pages, ends against a page that cannot be touched,
 * and starts full of rubbish. */
#include <dlfcn.h>
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <map>
#include <mutex>

#include "common/macros.h"
#include "tests/emulator/unset.h"

namespace emulator
{

uint8_t unset_byte = 0xFF;

namespace
{

constexpr int PINNED = -1, ALIGNMENT = 256;

struct allocation {
    int device; /* or PINNED */
    size_t bytes;
    char *pages;
    size_t page_bytes; /* without the guard */
};

std::mutex lock;
std::map<uintptr_t, allocation> allocations;

const allocation *find(const void *start, size_t bytes)
{
    auto after = allocations.upper_bound((uintptr_t)start);
    if (after == allocations.begin())
        return nullptr;
    const auto &[base, found] = *--after;
    return (uintptr_t)start - base + bytes <= found.bytes ? &found : nullptr;
}

bool is_on(int device, const void *start, size_t bytes)
{
    const std::lock_guard<std::mutex> hold(lock);
    const allocation *found = find(start, bytes);
    return found && found->device == device;
}

size_t used_on(int device)
{
    size_t used = 0;
    for (const auto &[base, other] : allocations)
        used += other.device == device ? other.bytes : 0;
    return used;
}

cudaError_t allocate(int device, void **pointer, size_t bytes)
{
    if (const cudaError_t status = check_health(current_device()))
        return status;
    const std::lock_guard<std::mutex> hold(lock);
    if (used_on(device) + bytes > memory_bytes())
        return failed(cudaErrorMemoryAllocation);

    const size_t page = getpagesize(), page_bytes = TD_ROUND_UP(bytes, page);
    char *pages = (char *)mmap(nullptr, page_bytes + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return failed(cudaErrorMemoryAllocation);
    madvise(pages, page_bytes, MADV_HUGEPAGE); /* fewer pages to protect at every wait */
    mprotect(pages, page_bytes, PROT_READ | PROT_WRITE);
    memset(pages, device == PINNED ? 0xFF : unset_byte, page_bytes);
    if (device != PINNED)
        mprotect(pages, page_bytes, PROT_NONE);
    *pointer = pages + page_bytes - TD_ROUND_UP(bytes, ALIGNMENT);
    ASAN_POISON_MEMORY_REGION(pages, page_bytes);
    ASAN_UNPOISON_MEMORY_REGION(*pointer, bytes);
    allocations[(uintptr_t)*pointer] = {device, bytes, pages, page_bytes};
    return cudaSuccess;
}

cudaError_t release(bool pinned, void *pointer)
{
    if (!pointer)
        return cudaSuccess;
    const cudaError_t status = check_health(current_device()); /* freeing waits for the GPU */
    const std::lock_guard<std::mutex> hold(lock);
    const auto found = allocations.find((uintptr_t)pointer);
    if (found == allocations.end() || (found->second.device == PINNED) != pinned)
        fault("%p is not %s memory that can be freed", pointer, pinned ? "pinned" : "device");
    ASAN_UNPOISON_MEMORY_REGION(found->second.pages, found->second.page_bytes);
    munmap(found->second.pages, found->second.page_bytes + getpagesize());
    allocations.erase(found);
    return status;
}

bool is_readable(void *address)
{
    char byte;
    const iovec to = {&byte, 1}, from = {address, 1};
    return syscall(SYS_process_vm_readv, getpid(), &to, 1, &from, 1, 0) == 1; /* unseen by the sanitizers */
}

} // namespace

size_t memory_bytes()
{
    return (size_t)setting("MEMORY", 4096) << 20;
}

size_t allocated_bytes(int device)
{
    const std::lock_guard<std::mutex> hold(lock);
    return used_on(device);
}

bool is_device_memory(const void *start, size_t bytes)
{
    return is_on(current_device(), start, bytes);
}

bool is_pinned_memory(const void *start, size_t bytes)
{
    return is_on(PINNED, start, bytes);
}

/* Types are not known here, so any word that is the address of the host's heap or stack counts. */
void refuse_host_pointers(const void *argument, const void *mask, size_t bytes)
{
    const uintptr_t lowest = 0x500000000000, highest = 0xFFFFFFFFFFFF;
    for (size_t offset = 0; offset + sizeof(void *) <= bytes; offset += sizeof(void *)) {
        void *word;
        uintptr_t bits;
        memcpy(&word, (const char *)argument + offset, sizeof word);
        memcpy(&bits, (const char *)mask + offset, sizeof bits);
        if (bits == UINTPTR_MAX && (uintptr_t)word >= lowest && (uintptr_t)word <= highest &&
            !is_device_memory(word, 0) && is_readable(word))
            fault("a kernel's argument of %zu bytes has a host pointer at byte %zu", bytes, offset);
    }
}

void report_unset(const void *word, const void *reader)
{
    Dl_info code;
    if (is_device_memory(word, 1) && dladdr(reader, &code))
        fault("a read of unset device memory; to see where: addr2line -ife %s %#tx", code.dli_fname,
              (const char *)reader - 1 - (const char *)code.dli_fbase);
}

void refuse_unset(const void *from, size_t bytes, const void *reader)
{
    if (unset_byte != 0xFF)
        check_words(from, bytes, reader);
}

void set_accessible(int device, bool accessible)
{
    const std::lock_guard<std::mutex> hold(lock);
    for (const auto &[base, found] : allocations)
        if (found.device == device)
            mprotect(found.pages, found.page_bytes, accessible ? PROT_READ | PROT_WRITE : PROT_NONE);
}

} // namespace emulator

cudaError_t cudaMalloc(void **pointer, size_t bytes)
{
    return emulator::allocate(emulator::current_device(), pointer, bytes);
}

cudaError_t cudaMallocHost(void **pointer, size_t bytes)
{
    return emulator::allocate(emulator::PINNED, pointer, bytes);
}

cudaError_t cudaHostRegister(void *pointer, size_t bytes, unsigned /*flags*/)
{
    using namespace emulator;
    if (const cudaError_t status = check_health(current_device()))
        return status;
    const std::lock_guard<std::mutex> hold(lock);
    if (used_on(PINNED) + bytes > memory_bytes())
        return failed(cudaErrorMemoryAllocation);
    allocations[(uintptr_t)pointer] = {PINNED, bytes, nullptr, 0};
    return cudaSuccess;
}

cudaError_t cudaHostUnregister(void *pointer)
{
    using namespace emulator;
    const std::lock_guard<std::mutex> hold(lock);
    return allocations.erase((uintptr_t)pointer) ? cudaSuccess : failed(cudaErrorHostMemoryNotRegistered);
}

cudaError_t cudaFree(void *pointer)
{
    return emulator::release(false, pointer);
}

cudaError_t cudaFreeHost(void *pointer)
{
    return emulator::release(true, pointer);
}
