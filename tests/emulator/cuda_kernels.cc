#include "tests/emulator/emulator.h"

#include "kernels/cuda_kernels.cu" // NOLINT(bugprone-suspicious-include)
