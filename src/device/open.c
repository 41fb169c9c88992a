#include "config.h"

#include "src/device/open.h"

#include <ctype.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/installed.h"
#include "src/device/cpu.h"

/* Libraries are never unloaded, because that is not safe for the CUDA runtime. */
static td_code load_cuda_module(const td_device_module **module, td_error *error)
{
    const char *path = secure_getenv("TRACKD_CUDA_MODULE");
    const td_path installed = td_installed_path(TD_MODULE_DIR "/cuda.so");
    if (!path || !*path) {
        /* Loading the module and cuBLAS takes 200 MB, so first check that there is a driver to use them
         * with. */
        if (!dlopen("libcuda.so.1", RTLD_LAZY))
            return td_fail(error, TD_NOT_FOUND, "no NVIDIA driver is installed (libcuda.so.1 was not found)");
        path = installed.text;
    }
    void *library = dlopen(path, RTLD_NOW);
    *module = library ? dlsym(library, TD_MODULE_SYMBOL) : NULL;
    if (!*module)
        return td_fail(error, TD_NOT_FOUND, "the CUDA module cannot be loaded: %s", dlerror());
    if (strcmp((*module)->version, PACKAGE_VERSION) != 0)
        return td_fail(error, TD_FAILED_PRECONDITION, "%s is from trackd %s, but this is %s", path,
                       (*module)->version, PACKAGE_VERSION);
    return TD_OK;
}

static td_code parse_gpu_list(const char *list, bool chosen[TD_MAX_GPUS], td_error *error)
{
    for (const char *at = list;;) {
        char *end = NULL;
        const long index = strtol(at, &end, 10);
        if (!isdigit((unsigned char)*at) || index >= TD_MAX_GPUS || (*end && *end != ','))
            return td_fail(error, TD_INVALID_ARGUMENT, "'%.60s' is not a list of GPU numbers, such as 0,1",
                           list);
        chosen[index] = true;
        if (!*end)
            return TD_OK;
        at = end + 1;
    }
}

/* Opens up to `most` of the GPUs in `list`, or of all if it is NULL. If they are `optional`, it is enough
 * that one opens. */
static td_code open_gpus(const char *list, bool optional, size_t most, td_devices *devices, td_error *error)
{
    bool chosen[TD_MAX_GPUS] = {false};
    if (list)
        TD_TRY(parse_gpu_list(list, chosen, error));
    const td_device_module *module = NULL;
    TD_TRY(load_cuda_module(&module, error));
    int present = 0;
    TD_TRY(module->count(&present, error));
    if (present == 0)
        return td_fail(error, TD_NOT_FOUND, "no GPU is visible");

    for (int i = 0; i < TD_MAX_GPUS && devices->count < most; i++) {
        if (list ? !chosen[i] : i >= present)
            continue;
        td_error *failure = &devices->why_left_out;
        const td_code code = i < present
                                 ? module->open(i, &devices->devices[devices->count], failure)
                                 : td_fail(failure, TD_NOT_FOUND,
                                           "there is no cuda:%d; the last GPU is cuda:%d", i, present - 1);
        devices->count += code == TD_OK;
        if (code != TD_OK && !optional) {
            td_devices_close(devices);
            break;
        }
    }
    if (devices->count > 0)
        return TD_OK;
    *error = devices->why_left_out;
    devices->why_left_out.code = TD_OK;
    return error->code;
}

/* Whether `choice` is WORD or WORD:DETAIL. */
static bool names(const char *choice, const char *word, const char **detail)
{
    const size_t length = strlen(word);
    if (strncmp(choice, word, length) != 0 || (choice[length] && choice[length] != ':'))
        return false;
    *detail = choice[length] ? choice + length + 1 : NULL;
    return true;
}

static td_code add_cpu(const char *instruction_set, int threads, td_devices *devices, td_error *error)
{
    const td_code code = td_cpu_open(instruction_set, threads, &devices->devices[devices->count], error);
    if (code == TD_OK)
        devices->count++;
    else
        td_devices_close(devices);
    return code;
}

static td_code open_chosen(const char *choice, int threads, size_t most, td_devices *devices, td_error *error)
{
    *devices = (td_devices){0};
    const char *list = NULL, *instruction_set = NULL, *comma = strrchr(choice, ',');
    if (names(choice, "cpu", &instruction_set) && !comma)
        return add_cpu(instruction_set, threads, devices, error);

    const bool with_cpu = comma && names(comma + 1, "cpu", &instruction_set);
    char gpus[256];
    const int length =
        snprintf(gpus, sizeof gpus, "%.*s", with_cpu ? (int)(comma - choice) : INT_MAX, choice);
    if (strcmp(gpus, "auto") == 0)
        open_gpus(NULL, true, most, devices, &devices->why_no_gpu);
    else if (length < (int)sizeof gpus && names(gpus, "cuda", &list))
        TD_TRY(open_gpus(list, false, most, devices, error));
    else
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "unknown device '%.60s': use auto, cpu, cuda:0,1 or cuda:0,1,cpu", choice);
    const bool adds_cpu = devices->count == 0 || (with_cpu && devices->count < most);
    return adds_cpu ? add_cpu(instruction_set, threads, devices, error) : TD_OK;
}

td_code td_devices_open(const char *choice, int threads, td_devices *devices, td_error *error)
{
    return open_chosen(choice, threads, TD_MAX_DEVICES, devices, error);
}

td_code td_devices_open_first(const char *choice, int threads, td_devices *devices, td_error *error)
{
    return open_chosen(choice, threads, 1, devices, error);
}

size_t td_devices_lanes(const td_devices *devices)
{
    size_t lanes = 0;
    for (size_t i = 0; i < devices->count; i++)
        lanes += (size_t)devices->devices[i]->lanes;
    return lanes;
}

void td_devices_close(td_devices *devices)
{
    while (devices->count > 0) {
        td_device *device = devices->devices[--devices->count];
        device->ops->close(device);
    }
}
