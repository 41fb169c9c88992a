/* What host code must know of the vectors of kernels/vector.h, whose width depends on the device. */
#ifndef TD_KERNELS_MAX_ELEMENTS_H
#define TD_KERNELS_MAX_ELEMENTS_H

/* The most elements in any device's vector: a GPU's warp. An array that kernels read or write in whole
 * vectors has this many spare values at its end, so that the last vector stays inside it. */
enum { TD_MAX_ELEMENTS = 32 };

#endif
