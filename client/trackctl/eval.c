#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "client/trackctl/cli.h"
#include "client/trackctl/results.h"
#include "src/events/array.h"
#include "src/events/ids.h"
#include "src/events/read.h"
#include "src/events/score.h"

enum { DETECTOR = 256, BEAM_SPOT };
enum { INNER, MIDDLE, OUTER, EVENT };

typedef struct {
    const char *hits_path, *result_path, *detector_path;
    bool has_beam_spot;
    float beam_spot[3];

    td_detector *detector;
    td_labelled_event event;
    td_table result;
    int64_t *ids;  /* three for each of the event's seeds */
    int32_t *rows; /* likewise */
    int64_t seed_count;
    td_id_index hit_rows, mentions;
} evaluation;

static const struct argp_option option_table[] = {
    {"detector", DETECTOR, "DETECTOR", 0,
     "a detector file or installed name, which says what layers are pixels (default: volumes 7 to 9, or "
     "every layer if the event has none of those)"},
    {"beam-spot", BEAM_SPOT, "X,Y,Z", 0,
     "position of the beam spot, in mm (default: the detector's, or 0,0,0)"},
    {0},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    evaluation *work = state->input;
    switch (key) {
    case DETECTOR:
        work->detector_path = text;
        return 0;
    case BEAM_SPOT:
        option_floats(state, "--beam-spot", text, work->beam_spot, TD_COUNT(work->beam_spot));
        work->has_beam_spot = true;
        return 0;
    case ARGP_KEY_ARGS:
    case ARGP_KEY_NO_ARGS:
        if (state->argc - state->next != 3 || strcmp(state->argv[state->next], "seeds") != 0)
            argp_error(state, "give the word 'seeds', a hits file and a result file");
        work->hits_path = state->argv[state->next + 1];
        work->result_path = state->argv[state->next + 2];
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

/* Keeps the seeds that bear this label, or all of them if the file has no event column. */
static void select_seeds(evaluation *work, const char *label)
{
    const td_column *columns = work->result.columns;
    const uint64_t *labels = columns[EVENT].data, wanted = td_table_hash(event_cell(label).text);
    for (int64_t row = 0; row < work->result.rows; row++) {
        if (labels && labels[row] != wanted)
            continue;
        for (int hit = INNER; hit <= OUTER; hit++)
            work->ids[3 * work->seed_count + hit] = ((const int64_t *)columns[hit].data)[row];
        work->seed_count++;
    }
}

static td_code read_seeds(evaluation *work, td_error *error)
{
    work->result = (td_table){{[INNER] = {"inner", TD_INT64},
                               [MIDDLE] = {"middle", TD_INT64},
                               [OUTER] = {"outer", TD_INT64},
                               [EVENT] = {EVENT_COLUMN, TD_NO_TYPE, .optional = true}}};
    TD_TRY(td_table_read(work->result_path, &work->result, error));
    work->ids = td_new_array(3 * work->result.rows, sizeof *work->ids);
    work->rows = td_new_array(3 * work->result.rows, sizeof *work->rows);
    if (!work->ids || !work->rows)
        return td_fail_memory(error);
    select_seeds(work, work->hits_path);
    if (work->seed_count == 0)
        select_seeds(work, event_name(work->hits_path).text);
    if (work->seed_count == 0 && work->result.rows > 0)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "%s: no row has '%s' or '%s' in its column '" EVENT_COLUMN "'", work->result_path,
                       event_name(work->hits_path).text, work->hits_path);
    return TD_OK;
}

/* Each id that the event lacks gets a negative row of its own. */
static td_code find_rows(evaluation *work, td_error *error)
{
    TD_TRY(td_id_index_build(work->event.hit_id, work->event.hits.count, &work->hit_rows, error));
    TD_TRY(td_id_index_build(work->ids, 3 * work->seed_count, &work->mentions, error));
    int64_t strangers = 0;
    for (int64_t i = 0; i < 3 * work->seed_count; i++) {
        const uint64_t id = (uint64_t)work->ids[i];
        const int32_t row = td_id_index_find(&work->hit_rows, id);
        work->rows[i] = row >= 0 ? row : -1 - td_id_index_find(&work->mentions, id);
        strangers += row < 0;
    }
    if (strangers > 0)
        fprintf(stderr,
                "trackctl: warning: %" PRId64 " hit ids in %s are not in %s; their seeds count as fake\n",
                strangers, work->result_path, work->hits_path);
    return TD_OK;
}

static td_code evaluate(evaluation *work, td_error *error)
{
    TD_TRY(td_read_labelled_event(work->hits_path, &work->event, error));
    if (work->detector_path) {
        TD_TRY(td_detector_load(work->detector_path, &work->detector, error));
        if (td_detector_check_hits(work->detector, &work->event.hits, error) != TD_OK)
            return td_error_context(error, "%s", work->hits_path);
    }
    memcpy(work->event.beam_spot,
           work->detector && !work->has_beam_spot ? work->detector->beam_spot : work->beam_spot,
           sizeof work->beam_spot);
    TD_TRY(read_seeds(work, error));
    TD_TRY(find_rows(work, error));
    td_score score;
    TD_TRY(td_score_seeds(work->detector, &work->event, work->rows, work->seed_count, &score, error));
    printf("{\"count\": %" PRId64 ", \"targets\": %" PRId64
           ", \"efficiency\": %.17g, \"fake\": %.17g, \"duplicate\": %.17g}\n",
           score.count, score.targets, score.efficiency, score.fake, score.duplicate);
    return TD_OK;
}

int eval_command(int argc, char **argv)
{
    static const char help[] =
        "Scores seeds against the truth, and prints the figures as JSON."
        "\vThe files EVENT-truth.csv and EVENT-particles.csv must lie beside the hits file. Targets come "
        "from "
        "within 1 mm of the beam line, with pT > 1 GeV, |eta| < 4 and hits on three or more pixel "
        "layers. 'efficiency' is the share of targets with a seed made only of their hits; 'fake' "
        "the share of seeds not made of one particle's hits; and 'duplicate' the share of seeds "
        "beyond a particle's first.";
    evaluation work = {0};
    argp_parse(&(struct argp){option_table, parse_option, "seeds EVENT-hits.csv RESULT.csv", help}, argc,
               argv, 0, NULL, &work);

    td_error error;
    const td_code code = evaluate(&work, &error);
    td_detector_free(work.detector);
    td_labelled_event_free(&work.event);
    td_table_release(&work.result);
    free(work.ids);
    free(work.rows);
    free(work.hit_rows.slots);
    free(work.mentions.slots);
    return report(code, &error);
}
