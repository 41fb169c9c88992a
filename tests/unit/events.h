/* Shared by the tests of detectors and events. */
#ifndef TD_TESTS_UNIT_EVENTS_H
#define TD_TESTS_UNIT_EVENTS_H

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "src/detector/detector.h"
#include "src/detector/file.h"
#include "tests/unit/testing.h"

static inline void expect_ok(td_code code, const td_error *error)
{
    if (code == TD_OK)
        return;
    fail_msg("%s", error->message);
    abort(); /* never reached, which static analysis cannot tell */
}

static inline void expect_refusal(td_code code, const td_error *error, const char *words)
{
    if (code == TD_OK || !strstr(error->message, words))
        fail_msg("expected \"%s\", but got \"%s\"", words, code == TD_OK ? "success" : error->message);
}

/* Unlike cmocka's own comparison, this works in doubles and fails on a NaN. */
#define expect_near(value, expected, tolerance) assert_true(fabs((double)(value) - (expected)) <= (tolerance))

/* The GPU bundle has its own deploy/, and sets TRACKD_SOURCE. */
static inline const char *source_folder(void)
{
    const char *source = getenv("TRACKD_SOURCE");
    return source ? source : TD_SOURCE_DIR;
}

/* The folder TRACKD_DATA. Skips the test unless it has that subfolder. */
static inline const char *data_with(const char *subfolder)
{
    const char *data = getenv("TRACKD_DATA");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", data ? data : "", subfolder);
    if (!data || !data[0] || access(path, F_OK) != 0)
        skip();
    return data;
}

static inline char *shipped_detector_path(const char *name, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/deploy/detectors/%s.json", source_folder(), name);
    return path;
}

static inline td_detector *shipped_detector(const char *name)
{
    char path[PATH_MAX];
    td_detector *detector = NULL;
    td_error error;
    expect_ok(td_detector_load(shipped_detector_path(name, path), &detector, &error), &error);
    return detector;
}

/* The Open Data Detector without its strips, which come last: four barrels, and seven discs on each side. */
static inline td_detector *odd_pixels(void)
{
    td_detector *detector = shipped_detector("odd");
    while (!detector->layers[detector->layer_count - 1].is_pixel)
        detector->layer_count--;
    return detector;
}

#endif
