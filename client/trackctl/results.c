#include "client/trackctl/results.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "client/trackctl/output.h"
#include "client/trackctl/track_columns.h"

event_label event_name(const char *path)
{
    static const char *const endings[] = {".gz",    ".csv",      ".safetensors", "-hits",
                                          "-cells", "-energies", "-spacepoint",  "-spacepoints"};
    event_label name;
    snprintf(name.text, sizeof name.text, "%s", basename(path));
    for (size_t i = 0; i < TD_COUNT(endings); i++)
        if (has_suffix(name.text, endings[i]) && strlen(name.text) > strlen(endings[i]))
            name.text[strlen(name.text) - strlen(endings[i])] = '\0';
    return name;
}

event_label event_cell(const char *text)
{
    event_label cell;
    snprintf(cell.text, sizeof cell.text, "%s%s", strchr("=+-@\t\r", text[0]) ? "./" : "", text);
    return cell;
}

static bool is_seeds(const td_tensor *output)
{
    return strcmp(output->name, "seeds") == 0 && output->dtype == TD_INT32 && output->rank == 2 &&
           output->shape[1] == 3;
}

static int64_t rows_of(const td_tensor *output)
{
    return output->rank > 0 ? output->shape[0] : 1;
}

static int64_t columns_of(const td_tensor *output)
{
    int64_t columns = 1;
    for (int i = 1; i < output->rank; i++)
        columns *= output->shape[i];
    return columns;
}

int64_t results_rows(const tensor_list *outputs)
{
    track_columns tracks;
    track_columns_find(outputs, &tracks);
    int64_t rows = tracks.hit_count;
    for (size_t i = 0; i < outputs->count; i++)
        if (!track_columns_hold(&tracks, &outputs->items[i]))
            rows = TD_MAX(rows, rows_of(&outputs->items[i]));
    return rows;
}

td_code results_check(const tensor_list *outputs, const td_labelled_event *event, td_error *error)
{
    track_columns tracks;
    track_columns_find(outputs, &tracks);
    for (const td_tensor *output = outputs->items; output < outputs->items + outputs->count; output++) {
        if (output->dtype == TD_FP16)
            return td_fail(error, TD_UNIMPLEMENTED, "output '%s' is FP16, which cannot be written",
                           output->name);
        if (!event->hit_id || !(is_seeds(output) || output == tracks.outputs[TD_TRACK_HITS]))
            continue;
        const int32_t *rows = output->data;
        for (int64_t i = 0; i < columns_of(output) * rows_of(output); i++)
            if (rows[i] < 0 || rows[i] >= event->hits.count)
                return td_fail(error, TD_INTERNAL, "the reply names hit %d, which was never sent", rows[i]);
    }
    return TD_OK;
}

/* Writes `text` and then `suffix`, which needs no quoting, as one cell. */
static void write_text(gzFile stream, const char *text, const char *suffix)
{
    const char *quote = strpbrk(text, ",;\"\r\n\t #") ? "\"" : "";
    gzputs(stream, quote);
    for (; *text; text++) {
        if (*text == '"')
            gzputc(stream, '"');
        gzputc(stream, *text);
    }
    gzputs(stream, suffix);
    gzputs(stream, quote);
}

void results_write_header(gzFile stream, const tensor_list *outputs, bool with_event)
{
    const char *comma = "";
    track_columns tracks;
    if (track_columns_find(outputs, &tracks)) {
        track_columns_write_header(stream, &tracks);
        comma = ",";
    }
    for (const td_tensor *output = outputs->items; output < outputs->items + outputs->count; output++) {
        if (track_columns_hold(&tracks, output))
            continue;
        if (is_seeds(output)) {
            gzprintf(stream, "%sinner,middle,outer", comma);
            comma = ",";
            continue;
        }
        for (int64_t column = 0; column < columns_of(output); column++, comma = ",") {
            char suffix[24] = "";
            if (output->rank > 1)
                snprintf(suffix, sizeof suffix, "_%" PRId64, column);
            gzputs(stream, comma);
            write_text(stream, event_cell(output->name).text, suffix);
        }
    }
    gzputs(stream, with_event ? "," EVENT_COLUMN "\n" : "\n");
}

static void write_value(gzFile stream, const td_tensor *output, int64_t at)
{
    const void *data = output->data;
    switch (output->dtype) {
    case TD_FP32:
        gzprintf(stream, "%.9g", ((const float *)data)[at]);
        break; /* enough digits to read back exactly */
    case TD_FP64:
        gzprintf(stream, "%.17g", ((const double *)data)[at]);
        break;
    case TD_INT64:
        gzprintf(stream, "%" PRId64, ((const int64_t *)data)[at]);
        break;
    case TD_UINT64:
        gzprintf(stream, "%" PRIu64, ((const uint64_t *)data)[at]);
        break;
    case TD_INT32:
        gzprintf(stream, "%d", ((const int32_t *)data)[at]);
        break;
    case TD_UINT32:
        gzprintf(stream, "%u", ((const uint32_t *)data)[at]);
        break;
    case TD_INT16:
        gzprintf(stream, "%d", ((const int16_t *)data)[at]);
        break;
    case TD_UINT16:
        gzprintf(stream, "%d", ((const uint16_t *)data)[at]);
        break;
    case TD_INT8:
        gzprintf(stream, "%d", ((const int8_t *)data)[at]);
        break;
    default:
        gzprintf(stream, "%d", ((const uint8_t *)data)[at]);
    }
}

static void write_row(gzFile stream, const tensor_list *outputs, track_columns *tracks, const int64_t *hit_id,
                      int64_t row)
{
    bool is_first = !tracks->outputs[TD_TRACK_HITS];
    if (!is_first)
        track_columns_write_row(stream, tracks, hit_id, row);
    for (const td_tensor *output = outputs->items; output < outputs->items + outputs->count; output++) {
        const int64_t columns = track_columns_hold(tracks, output) ? 0 : columns_of(output);
        const bool names_hits = hit_id && is_seeds(output);
        for (int64_t at = row * columns; at < (row + 1) * columns; at++, is_first = false) {
            if (!is_first)
                gzputc(stream, ',');
            if (row >= rows_of(output))
                continue;
            if (names_hits)
                gzprintf(stream, "%" PRId64, hit_id[((const int32_t *)output->data)[at]]);
            else
                write_value(stream, output, at);
        }
    }
}

void results_write_rows(gzFile stream, const tensor_list *outputs, const td_labelled_event *event,
                        const char *label)
{
    track_columns tracks;
    track_columns_find(outputs, &tracks);
    for (int64_t row = 0, rows = results_rows(outputs); row < rows; row++) {
        write_row(stream, outputs, &tracks, event->hit_id, row);
        if (label) {
            gzputc(stream, ',');
            write_text(stream, label, "");
        }
        gzputc(stream, '\n');
    }
}
