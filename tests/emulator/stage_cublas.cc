#include "tests/emulator/emulator.h"

#include "kernels/network/stage_cublas.cu" // NOLINT(bugprone-suspicious-include)
