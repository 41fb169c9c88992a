/* The byte that the watched emulator fills new device memory with. It is in a C header, for the C tests. */
#ifndef TD_TESTS_EMULATOR_UNSET_BYTE_H
#define TD_TESTS_EMULATOR_UNSET_BYTE_H

/* Four of these in a row are taken for memory that nothing has written. 0xFF would not do, since kernels
 * write -1. */
enum { TD_UNSET_BYTE = 0xFB };

#endif
