#ifndef TD_TESTS_EMULATOR_UNSET_BYTE_H
#define TD_TESTS_EMULATOR_UNSET_BYTE_H

/* The watched emulator takes four of these for memory that nothing has written. 0xFF would also be -1. */
enum { TD_UNSET_BYTE = 0xFB };

#endif
