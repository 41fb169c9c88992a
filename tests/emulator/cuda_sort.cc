#include "tests/emulator/emulator.h"

#include "kernels/cuda_sort.cu" // NOLINT(bugprone-suspicious-include)
