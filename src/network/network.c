#include "src/network/network.h"

const char *const td_precision_names[] = {"fp32", "bf16", "fp16", "fixed", NULL};
const char *const td_gpu_precision_names[] = {"fp32", "bf16", "fp16", NULL};
const char *const td_cpu_precision_names[] = {"fp32", "bf16", NULL};

void td_network_release(td_network *network)
{
    td_arena_clear(&network->memory);
}
