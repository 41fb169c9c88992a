/* Checks and conversions that read every value of an input tensor. */
#ifndef TD_SRC_CORE_INPUT_VALUES_H
#define TD_SRC_CORE_INPUT_VALUES_H

#include "common/error.h"
#include "common/tensor.h"

/* Whether an input has no elements, or only zeros of either sign. It is quick for an input that is not blank.
 */
bool td_input_is_blank(const td_tensor *input);
/* Fails, naming the row, if an FP32 input has a NaN or an infinity. */
td_code td_input_check_finite(const td_tensor *input, td_error *error);
/* Copies integers or BOOLs into `values` as another integer type, or names the row that does not fit. */
td_code td_input_convert(const td_tensor *input, td_dtype dtype, void *values, td_error *error);

/* The index of the first NaN or infinity, or -1. */
int64_t td_find_nonfinite(const float *values, int64_t count);

#endif
