/* What a command shows on standard error as it works: a progress bar, and its failures. Only the main thread
 * may call these. */
#ifndef TD_CLIENT_TRACKCTL_BASE_PROGRESS_H
#define TD_CLIENT_TRACKCTL_BASE_PROGRESS_H

#include <stdint.h>

#include "common/error.h"

/* Draws a progress bar, if standard error is a terminal and there is more than one item. The bar is erased
 * when `done` reaches `total`, and by `report`. */
void show_progress(int64_t done, int64_t total);
/* Shows a line of text in place of the bar or the last such line. NULL erases it. */
void show_line(const char *text);
/* Prints the error's message unless `code` is TD_OK. Returns the exit status that goes with `code`. */
int report(td_code code, const td_error *error);

#endif
