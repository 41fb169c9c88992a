/* What an engine does when its device's budget of memory is tight. Only its private header can set that. */
#include "common/public.h"
#include "src/core/api/engine.h"
#include "src/simulation/simulate.h"
#include "tests/unit/events.h"

static struct {
    trackd_engine *engine;
    trackd_model *finder;
    td_device *device;
    td_labelled_event event;
} shared;

static trackd_status load(const char *name, trackd_model **model)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/deploy/models/%s", source_folder(), name);
    return trackd_model_load(shared.engine, folder, model, NULL);
}

static int set_up(void **state)
{
    (void)state;
    td_detector *detector = shipped_detector("trackml");
    td_error error;
    expect_ok(td_simulate_event(detector, &(td_simulation){1, 0, TD_ALL_EFFECTS}, 2, &shared.event, &error),
              &error);
    td_detector_free(detector);
    assert_int_equal(trackd_engine_new("cpu", 2, &shared.engine, NULL), TRACKD_OK);
    shared.device = td_engine_device(shared.engine);
    return load("seeds", &shared.finder);
}

static int tear_down(void **state)
{
    (void)state;
    trackd_model_free(shared.finder);
    trackd_engine_free(shared.engine);
    td_labelled_event_free(&shared.event);
    return 0;
}

static int64_t count_seeds(void)
{
    td_tensor hits[TD_HIT_TENSORS];
    trackd_tensor inputs[TD_HIT_TENSORS];
    td_hit_tensors(&shared.event.hits, hits);
    for (int i = 0; i < TD_HIT_TENSORS; i++)
        inputs[i] = td_tensor_to_public(&hits[i]);
    trackd_answer *answer = NULL;
    assert_int_equal(trackd_model_run(shared.finder, inputs, TD_HIT_TENSORS, &answer, NULL), TRACKD_OK);
    const int64_t count = trackd_answer_output(answer, "seeds")->shape[0];
    trackd_answer_free(answer);
    return count;
}

static void an_event_over_the_budget_is_answered_alone(void **state)
{
    (void)state;
    const size_t usual = shared.device->memory.limit, lasting = td_budget_used(&shared.device->memory);
    shared.device->memory.limit = lasting + 1;
    const int64_t count = count_seeds();
    assert_int_equal(shared.device->memory.limit, lasting + 1);
    assert_int_equal(td_budget_used(&shared.device->memory), lasting);
    shared.device->memory.limit = usual;
    assert_true(count > 0);
    assert_int_equal(count, count_seeds());
}

static const td_device_ops *real_ops;

static td_code refuse_one_lane(td_device *device, td_lane **lane, td_error *error)
{
    device->ops = real_ops;
    *lane = NULL;
    return td_fail_memory(error);
}

/* On a GPU a lane takes memory, which other callers' events may be holding. */
static void an_event_that_gets_no_lane_is_answered_alone(void **state)
{
    (void)state;
    td_device_ops refusing = *(real_ops = shared.device->ops);
    refusing.lane_open = refuse_one_lane;
    shared.device->ops = &refusing;
    assert_true(count_seeds() > 0);
    assert_ptr_equal(shared.device->ops, real_ops);
}

static void kept_scratch_gives_way_to_a_model(void **state)
{
    (void)state;
    count_seeds();
    count_seeds(); /* the first run may give its scratch back, to have it in one piece next time */
    shared.device->memory.limit = td_budget_used(&shared.device->memory);
    assert_true(shared.device->memory.limit > td_budget_used(&shared.device->lasting));
    trackd_model *model = NULL;
    assert_int_equal(load("edge_scores", &model), TRACKD_OK);
    trackd_model_free(model);

    shared.device->memory.limit = td_budget_used(&shared.device->lasting) + 1;
    assert_int_equal(load("edge_scores", &model), TRACKD_RESOURCE_EXHAUSTED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(an_event_over_the_budget_is_answered_alone, set_up, tear_down),
        cmocka_unit_test_setup_teardown(an_event_that_gets_no_lane_is_answered_alone, set_up, tear_down),
        cmocka_unit_test_setup_teardown(kept_scratch_gives_way_to_a_model, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
