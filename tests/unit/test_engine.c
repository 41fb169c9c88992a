/* libtrackd-engine, through its public header and shared library. The rest only makes its events. */
#include <fenv.h>
#include <pthread.h>

#include "src/core/api/trackd-engine.h"
#include "src/simulation/simulate.h"
#include "tests/unit/events.h"

enum { EVENTS = 6, COLUMNS = 5 };

static const char *const finders[] = {"seeds", "ftf_tracks", "pixel_tracks", "gnn_tracks"};

static struct {
    trackd_engine *engine;
    td_labelled_event simulated[EVENTS];
    trackd_tensor inputs[EVENTS][COLUMNS];
} shared;

static int set_up(void **state)
{
    (void)state;
    td_detector *detector = shipped_detector("trackml");
    for (int i = 0; i < EVENTS; i++) {
        td_error error;
        const td_simulation simulation = {16, (uint64_t)i, TD_ALL_EFFECTS};
        expect_ok(td_simulate_event(detector, &simulation, 1 + i, &shared.simulated[i], &error), &error);
        const td_hit_columns *hits = &shared.simulated[i].hits;
        const trackd_tensor inputs[COLUMNS] = {{"x", TRACKD_FP32, 1, {hits->count}, hits->x},
                                               {"y", TRACKD_FP32, 1, {hits->count}, hits->y},
                                               {"z", TRACKD_FP32, 1, {hits->count}, hits->z},
                                               {"volume_id", TRACKD_INT32, 1, {hits->count}, hits->volume_id},
                                               {"layer_id", TRACKD_INT32, 1, {hits->count}, hits->layer_id}};
        memcpy(shared.inputs[i], inputs, sizeof inputs);
    }
    td_detector_free(detector);
    return trackd_engine_new("cpu", 3, &shared.engine, NULL);
}

static int tear_down(void **state)
{
    (void)state;
    for (int i = 0; i < EVENTS; i++)
        td_labelled_event_free(&shared.simulated[i]);
    trackd_engine_free(shared.engine);
    return 0;
}

static trackd_model *load(trackd_engine *engine, const char *name)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/deploy/models/%s/", source_folder(), name);
    trackd_model *model = NULL;
    trackd_fault fault;
    if (trackd_model_load(engine, folder, &model, &fault) != TRACKD_OK)
        fail_msg("%s", fault.error.message);
    return model;
}

/* A hash of the outputs' bytes, or 0 for no answer. Frees the answer. All of a finder's outputs have elements
 * of four bytes. */
static uint64_t digest(trackd_answer *answer)
{
    size_t count = 0;
    const trackd_tensor *outputs = answer ? trackd_answer_outputs(answer, &count) : NULL;
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t bytes = 4;
        for (int axis = 0; axis < outputs[i].rank; axis++)
            bytes *= outputs[i].shape[axis];
        for (int64_t at = 0; at < bytes; at++)
            hash = hash * 1000003 + ((const uint8_t *)outputs[i].data)[at] + 1;
    }
    trackd_answer_free(answer);
    return hash;
}

static uint64_t run(const trackd_model *model, int event)
{
    trackd_answer *answer = NULL;
    trackd_model_run(model, shared.inputs[event], COLUMNS, &answer, NULL);
    return digest(answer);
}

static void expect_fault(const trackd_fault *fault, trackd_status status, const char *words,
                         const char *tensor, int64_t row)
{
    if (fault->error.status != status || !strstr(fault->error.message, words))
        fail_msg("expected %d and '%s', but got %d and '%s'", status, words, fault->error.status,
                 fault->error.message);
    assert_string_equal(fault->tensor, tensor);
    assert_int_equal(fault->row, row);
}

static void a_model_says_what_it_takes(void **state)
{
    (void)state;
    const char *const cases[][4] = {{"ftf_tracks_itk", "ftf_tracks", "hits", "itk"},
                                    {"pixel_tracks_cms", "pixel_tracks", "cells", "cms"},
                                    {"belle2_trigger", "gnn_tracks", "hits", "belle2"},
                                    {"vertices", "vertices", "tracks", NULL},
                                    {"clue_clusters", "clue_clusters", "points", NULL},
                                    {"edge_scores", "edge_scores", "graph", NULL},
                                    {"echo", "echo", "bytes", NULL}};
    for (size_t i = 0; i < TD_COUNT(cases); i++) {
        trackd_model *model = load(shared.engine, cases[i][0]);
        assert_string_equal(trackd_model_text(model, "name"), cases[i][0]);
        assert_string_equal(trackd_model_text(model, "kind"), cases[i][1]);
        assert_string_equal(trackd_model_text(model, "takes"), cases[i][2]);
        if (cases[i][3])
            assert_string_equal(trackd_model_text(model, "detector"), cases[i][3]);
        else
            assert_null(trackd_model_text(model, "detector"));
        assert_null(trackd_model_text(model, "colour"));
        size_t count = 0;
        const trackd_tensor *inputs = trackd_model_inputs(model, &count);
        assert_true(count > 0 && inputs[0].shape[0] == -1);
        trackd_model_free(model);
    }
}

static void what_cannot_be_opened_is_named(void **state)
{
    (void)state;
    trackd_fault fault;
    trackd_engine *engine = shared.engine;
    assert_int_equal(trackd_engine_new("abacus", 1, &engine, &fault), TRACKD_INVALID_ARGUMENT);
    expect_fault(&fault, TRACKD_INVALID_ARGUMENT, "abacus", "", -1);
    assert_null(engine);
    trackd_engine_new("cpu", -1, &engine, &fault);
    expect_fault(&fault, TRACKD_INVALID_ARGUMENT, "threads", "", -1);
    trackd_model *model = NULL;
    trackd_model_load(shared.engine, "/no/such/folder", &model, &fault);
    expect_fault(&fault, TRACKD_NOT_FOUND, "/no/such/folder/model.json", "", -1);
    assert_int_equal(trackd_model_load(shared.engine, NULL, &model, NULL), TRACKD_INVALID_ARGUMENT);
    assert_null(model);
}

static void a_bad_event_names_its_place_and_spares_its_batch(void **state)
{
    (void)state;
    trackd_model *model = load(shared.engine, "ftf_tracks");
    const int64_t hits = shared.inputs[0][0].shape[0];
    float *z = calloc((size_t)hits, sizeof *z);
    int64_t *layers = calloc((size_t)hits, sizeof *layers);
    for (uint32_t round = 0, bits = 7; z && layers && round < 10; round++) {
        trackd_tensor bad[4][COLUMNS];
        trackd_batch_event events[6] = {[4] = {shared.inputs[1], COLUMNS}, [5] = {NULL, 1}};
        for (int i = 0; i < 4; i++)
            events[i] = (trackd_batch_event){memcpy(bad[i], shared.inputs[0], sizeof bad[i]), COLUMNS};
        const int64_t row = next_bits(&bits) % hits;
        bad[0][2].data = memcpy(z, shared.inputs[0][2].data, (size_t)hits * sizeof *z);
        z[row] = NAN;
        for (int64_t i = 0; i < hits; i++)
            layers[i] = i == row ? INT64_MAX : shared.simulated[0].hits.layer_id[i];
        bad[1][4] = (trackd_tensor){"layer_id", TRACKD_INT64, 1, {hits}, layers};
        bad[2][1].data = NULL;
        bad[3][0].data = (const char *)z + 1;

        assert_int_equal(trackd_model_run_batch(model, events, 6), 5);
        expect_fault(&events[0].fault, TRACKD_INVALID_ARGUMENT, "'z'", "z", row);
        expect_fault(&events[1].fault, TRACKD_INVALID_ARGUMENT, "'layer_id'", "layer_id", row);
        expect_fault(&events[2].fault, TRACKD_INVALID_ARGUMENT, "NULL", "y", -1);
        expect_fault(&events[3].fault, TRACKD_INVALID_ARGUMENT, "aligned", "x", -1);
        expect_fault(&events[4].fault, TRACKD_OK, "", "", -1);
        expect_fault(&events[5].fault, TRACKD_INVALID_ARGUMENT, "NULL", "", -1);
        assert_int_equal(digest(events[4].answer), run(model, 1));
    }
    assert_int_equal(trackd_model_run_batch(model, NULL, 0), 0);
    free(layers);
    free(z);
    trackd_model_free(model);
}

typedef struct {
    pthread_t thread;
    trackd_model *const *models;
    uint64_t (*expected)[EVENTS];
    uint32_t bits;
    int wrong;
} caller;

static void *run_random_batches(void *argument)
{
    caller *self = argument;
    for (size_t round = 0; round < 2 * TD_COUNT(finders); round++) {
        const size_t finder = round % TD_COUNT(finders), count = 1 + next_bits(&self->bits) % 3;
        trackd_batch_event events[3];
        uint32_t chosen[3];
        for (size_t i = 0; i < count; i++) {
            chosen[i] = next_bits(&self->bits) % EVENTS;
            events[i] = (trackd_batch_event){shared.inputs[chosen[i]], COLUMNS};
        }
        trackd_model_run_batch(self->models[finder], events, count);
        for (size_t i = 0; i < count; i++)
            self->wrong += digest(events[i].answer) != self->expected[finder][chosen[i]];
    }
    return NULL;
}

/* There are more callers than the engine has threads, and each has only the stack that the header asks for.
 */
static void any_thread_and_batch_gives_the_lone_answer(void **state)
{
    (void)state;
    trackd_model *models[TD_COUNT(finders)];
    uint64_t expected[TD_COUNT(finders)][EVENTS];
    for (size_t i = 0; i < TD_COUNT(finders); i++) {
        models[i] = load(shared.engine, finders[i]);
        for (int event = 0; event < EVENTS; event++)
            assert_int_not_equal(expected[i][event] = run(models[i], event), 0);
        assert_int_not_equal(expected[i][0], expected[i][1]);
    }
    pthread_attr_t small_stack;
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, 1 << 20);
    caller callers[5];
    for (uint32_t i = 0; i < TD_COUNT(callers); i++) {
        callers[i] = (caller){.models = models, .expected = expected, .bits = i + 1};
        assert_int_equal(pthread_create(&callers[i].thread, &small_stack, run_random_batches, &callers[i]),
                         0);
    }
    for (size_t i = 0; i < TD_COUNT(callers); i++) {
        pthread_join(callers[i].thread, NULL);
        assert_int_equal(callers[i].wrong, 0);
    }
    pthread_attr_destroy(&small_stack);
    for (size_t i = 0; i < TD_COUNT(finders); i++)
        trackd_model_free(models[i]);
}

static void the_callers_arithmetic_changes_nothing_and_is_kept(void **state)
{
    (void)state;
    for (size_t i = 0; i < TD_COUNT(finders); i++) {
        trackd_model *usual = load(shared.engine, finders[i]);
        fesetround(FE_UPWARD);
        feclearexcept(FE_ALL_EXCEPT);
        feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
        trackd_engine *engine = NULL;
        trackd_engine_new("cpu", 2, &engine, NULL);
        trackd_model *model = load(engine, finders[i]);
        const uint64_t answer = run(model, EVENTS - 1);
        const int rounding = fegetround(), raised = fetestexcept(FE_ALL_EXCEPT);
        fesetenv(FE_DFL_ENV);

        assert_int_equal(rounding, FE_UPWARD);
        assert_int_equal(raised, 0);
        assert_int_equal(answer, run(usual, EVENTS - 1));
        trackd_model_free(usual);
        trackd_model_free(model);
        trackd_engine_free(engine);
    }
}

static void an_answer_outlives_its_model_and_engine(void **state)
{
    (void)state;
    trackd_engine *engine = NULL;
    assert_int_equal(trackd_engine_new("cpu", 1, &engine, NULL), TRACKD_OK);
    assert_string_equal(trackd_engine_device(engine), "cpu");
    trackd_model *model = load(engine, "ftf_tracks");
    const uint64_t expected = run(model, 2);
    trackd_answer *answer = NULL;
    assert_int_equal(trackd_model_run(model, shared.inputs[2], COLUMNS, &answer, NULL), TRACKD_OK);
    trackd_model_free(model);
    trackd_engine_free(engine);
    assert_true(trackd_answer_output(answer, "track_params")->shape[0] > 0);
    assert_null(trackd_answer_output(answer, "colour"));
    assert_null(trackd_answer_notice(answer));
    assert_int_equal(digest(answer), expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_model_says_what_it_takes),
        cmocka_unit_test(what_cannot_be_opened_is_named),
        cmocka_unit_test(a_bad_event_names_its_place_and_spares_its_batch),
        cmocka_unit_test(any_thread_and_batch_gives_the_lone_answer),
        cmocka_unit_test(the_callers_arithmetic_changes_nothing_and_is_kept),
        cmocka_unit_test(an_answer_outlives_its_model_and_engine),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
