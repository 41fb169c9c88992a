/* Prints the reports of src/analysis/explaining/explain.h for a person to read. `thing` is "seed" or
 * "track". */
#ifndef TD_CLIENT_TRACKCTL_FORMATS_EXPLANATION_H
#define TD_CLIENT_TRACKCTL_FORMATS_EXPLANATION_H

#include <jansson.h>

void print_missed(const json_t *report);
void print_explanation(const json_t *report, const char *thing);

#endif
