/* library_user URLS TIMEOUT_MS MODEL STEP...
 * Makes one call of libtrackd for each step, and prints a line for it: the status, then the result or the
 * message. A step is live, ready, model-ready, names, metadata, properties, url, bad-input, bad-hit,
 * bad-hit-submitted, track, track-of-features, or a number of bytes to have echoed. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/library/trackd.h"

static trackd_client *client;
static trackd_error error;
static const char *model;
static int timeout_ms;

static void print_tensors(const trackd_tensor *tensors, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        printf(" %s:%s", tensors[i].name, trackd_dtype_name(tensors[i].dtype));
        for (int axis = 0; axis < tensors[i].rank; axis++)
            printf(",%" PRId64, tensors[i].shape[axis]);
    }
}

static void echo(size_t size)
{
    unsigned char *bytes = size ? malloc(size) : NULL;
    for (size_t i = 0; bytes && i < size; i++)
        bytes[i] = (unsigned char)(i % 251);
    const trackd_tensor input = {"data", TRACKD_UINT8, 1, {(int64_t)size}, bytes};
    trackd_reply *reply = NULL;
    if (trackd_infer(client, model, &input, 1, timeout_ms, &reply, &error) == TRACKD_OK) {
        const trackd_tensor *output = trackd_reply_output(reply, "data");
        const int same =
            output && output->shape[0] == (int64_t)size && (!bytes || memcmp(output->data, bytes, size) == 0);
        const char *device = trackd_reply_text(reply, "device");
        printf("0 %s batch_size=%" PRId64 " device=%s", same ? "same" : "different",
               trackd_reply_number(reply, "batch_size"), device ? device : "none");
        size_t count = 0;
        const trackd_tensor *outputs = trackd_reply_outputs(reply, &count);
        print_tensors(outputs, count);
    }
    trackd_reply_free(reply);
    free(bytes);
}

static void metadata(void)
{
    trackd_metadata *found = NULL;
    if (trackd_model_metadata(client, model, timeout_ms, &found, &error) != TRACKD_OK)
        return;
    printf("0 %s", trackd_metadata_kind(found));
    size_t count = 0;
    const trackd_tensor *tensors = trackd_metadata_inputs(found, &count);
    print_tensors(tensors, count);
    printf(" ->");
    tensors = trackd_metadata_outputs(found, &count);
    print_tensors(tensors, count);
    trackd_metadata_free(found);
}

static void properties(void)
{
    static const char *const keys[] = {"takes", "detector", "colour"};
    trackd_metadata *found = NULL;
    if (trackd_model_metadata(client, model, timeout_ms, &found, &error) != TRACKD_OK)
        return;
    printf("0");
    for (size_t i = 0; i < sizeof keys / sizeof keys[0]; i++)
        if (trackd_metadata_text(found, keys[i]))
            printf(" %s=%s", keys[i], trackd_metadata_text(found, keys[i]));
    trackd_metadata_free(found);
}

/* Sends three hits, of which the last has a y that is no number, and prints the fault's fields. */
static void bad_hit(int submits)
{
    const float x[] = {32, 72, 116}, y[] = {0, 0, NAN}, z[] = {0, 0, 0};
    const int32_t volumes[] = {8, 8, 8}, layers[] = {2, 4, 6};
    trackd_tensor inputs[TRACKD_HIT_TENSORS];
    const size_t count = trackd_hit_tensors(&(trackd_hits){3, x, y, z, volumes, layers}, inputs);
    const trackd_request request = {model, inputs, count, timeout_ms};
    trackd_result result = {0};
    trackd_fault fault = {.tensor = "unset"};
    if (!submits)
        trackd_run_with_fault(client, &request, &result.reply, &fault);
    else if (trackd_submit(client, &request, NULL, NULL, NULL, &error) == TRACKD_OK)
        trackd_collect_with_fault(client, -1, &result, &fault);
    printf("%d '%s' %" PRId64, fault.error.status, fault.tensor, fault.row);
    trackd_reply_free(result.reply);
}

/* Sends the four hits of one stiff track, and prints the rows of the tracks that come back. */
static void track(int as_features)
{
    enum { HITS = 4 };
    float x[HITS] = {32, 72, 116, 172}, y[HITS], z[HITS], features[HITS][3];
    const int32_t volumes[] = {8, 8, 8, 8}, layers[] = {2, 4, 6, 8};
    for (int i = 0; i < HITS; i++) {
        features[i][0] = x[i];
        features[i][1] = y[i] = x[i] * x[i] / 20000;
        features[i][2] = z[i] = x[i] / 2;
    }
    trackd_tensor inputs[TRACKD_HIT_TENSORS] = {{"FEATURES", TRACKD_FP32, 2, {HITS, 3}, features}};
    const size_t count =
        as_features ? 1 : trackd_hit_tensors(&(trackd_hits){HITS, x, y, z, volumes, layers}, inputs);
    trackd_reply *reply = NULL;
    trackd_tracks tracks;
    if (trackd_infer(client, model, inputs, count, timeout_ms, &reply, &error) == TRACKD_OK &&
        trackd_reply_tracks(reply, &tracks, &error) == TRACKD_OK) {
        printf("0");
        for (int32_t at = 0; at < tracks.offsets[tracks.count]; at++)
            printf(" %d", tracks.hits[at]);
    }
    trackd_reply_free(reply);
}

static void names(void)
{
    char **found = NULL;
    if (trackd_model_names(client, timeout_ms, &found, &error) != TRACKD_OK)
        return;
    printf("0");
    for (char **name = found; *name; name++)
        printf(" %s", *name);
    trackd_names_free(found);
}

static void bad_inputs(void)
{
    const trackd_tensor inputs[] = {
        {NULL, TRACKD_UINT8, 1, {1}, ""}, {"t", TRACKD_NO_TYPE, 1, {1}, ""},
        {"t", TRACKD_UINT8, 5, {1}, ""},  {"t", TRACKD_UINT8, -1, {1}, ""},
        {"t", TRACKD_UINT8, 1, {-1}, ""}, {"t", TRACKD_UINT8, 1, {1}, NULL},
    };
    for (size_t i = 0; i < sizeof inputs / sizeof inputs[0]; i++) {
        trackd_reply *reply = NULL;
        printf("%d", trackd_infer(client, model, &inputs[i], 1, timeout_ms, &reply, NULL));
    }
}

static void step(const char *name)
{
    error.status = TRACKD_OK;
    if (strcmp(name, "live") == 0)
        fputs(trackd_server_live(client, timeout_ms, &error) ? "" : "0", stdout);
    else if (strcmp(name, "ready") == 0)
        fputs(trackd_server_ready(client, timeout_ms, &error) ? "" : "0", stdout);
    else if (strcmp(name, "model-ready") == 0)
        fputs(trackd_model_ready(client, model, timeout_ms, &error) ? "" : "0", stdout);
    else if (strcmp(name, "names") == 0)
        names();
    else if (strcmp(name, "metadata") == 0)
        metadata();
    else if (strcmp(name, "properties") == 0)
        properties();
    else if (strcmp(name, "bad-hit") == 0 || strcmp(name, "bad-hit-submitted") == 0)
        bad_hit(strcmp(name, "bad-hit") != 0);
    else if (strcmp(name, "track") == 0 || strcmp(name, "track-of-features") == 0)
        track(strcmp(name, "track") != 0);
    else if (strcmp(name, "url") == 0)
        fputs(trackd_client_url(client), stdout);
    else if (strcmp(name, "bad-input") == 0)
        bad_inputs();
    else
        echo(strtoul(name, NULL, 10));
    if (error.status != TRACKD_OK)
        printf("%d %s", error.status, error.message);
    printf("\n");
}

int main(int argc, char **argv)
{
    if (argc < 4)
        return EXIT_FAILURE;
    timeout_ms = (int)strtol(argv[2], NULL, 10);
    model = argv[3];
    if (trackd_client_new(strcmp(argv[1], "default") == 0 ? NULL : argv[1], &client, &error) != TRACKD_OK)
        printf("%d %s\n", error.status, error.message);
    for (int i = 4; client && i < argc; i++)
        step(argv[i]);
    trackd_client_free(client);
    return EXIT_SUCCESS;
}
