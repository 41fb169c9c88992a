/* What every kind that finds tracks promises, on every device. A test's state is the name of a default model.
 */
#include "src/device/cpu.h"
#include "src/gnn/pipeline.h"
#include "src/kinds/list.h"
#include "src/simulation/random.h"
#include "src/simulation/simulate.h"
#include "tests/unit/events.h"
#include "tests/unit/seeding.h"

static bool is_gnn(const served *model)
{
    return model->model->kind == &td_gnn_tracks_kind;
}

static hit_event collisions(const served *model, uint64_t seed, int pileup)
{
    const td_detector *detector = model->model->detector;
    hit_event event = {.input_count = TD_HIT_TENSORS};
    td_error error;
    must(td_simulate_event(detector, &(td_simulation){seed, .effects = TD_ALL_EFFECTS & ~TD_NOISE}, pileup,
                           &event.truth, &error),
         &error);
    td_hit_tensors(&event.truth.hits, event.inputs);
    return event;
}

static int usual_pileup(void)
{
    return device_is_emulated() ? 2 : 30;
}

static int64_t track_count(const td_event *answer)
{
    return answer->outputs[TD_TRACK_CHI2].shape[0];
}

static void batch_mates_do_not_change_a_bit(void **state)
{
    served model = serve_default(*state, "{}", test_device());
    hit_event events[] = {collisions(&model, 1, usual_pileup()), collisions(&model, 2, 0),
                          collisions(&model, 3, 1), collisions(&model, 3, 1)};
    add_input(&events[2], "beam_spot", (float[]){0.05F, -0.05F, 3}, 3);
    td_event together[TD_COUNT(events)];
    for (size_t i = 0; i < TD_COUNT(events); i++)
        together[i] = (td_event){events[i].inputs, events[i].input_count};
    run_batch(&model, together, TD_COUNT(events));
    assert_true(track_count(&together[0]) > usual_pileup() && track_count(&together[1]) == 0);
    for (size_t i = 0; i < TD_COUNT(events); i++) {
        td_event alone = run_one(&model, events[i].inputs, events[i].input_count);
        assert_true(same_outputs(&alone, &together[i]));
        td_event_release(&alone);
        td_event_release(&together[i]);
        td_labelled_event_free(&events[i].truth);
    }
    unserve(&model);
}

static void the_order_of_rows_does_not_change_a_bit(void **state)
{
    served model = serve_default(*state, "{}", test_device());
    hit_event event = collisions(&model, 4, usual_pileup());
    td_event expected = run_one(&model, event.inputs, event.input_count);
    td_random random = {1};
    for (int64_t row = event.truth.hits.count - 1; row > 0; row--) {
        const int64_t other = (int64_t)(td_random_bits(&random) % (uint64_t)(row + 1)),
                      id = event.truth.hit_id[row];
        event.truth.hit_id[row] = event.truth.hit_id[other];
        event.truth.hit_id[other] = id;
        for (int column = 0; column < TD_HIT_TENSORS; column++) {
            char *values = (char *)event.inputs[column].data, held[4];
            memcpy(held, values + 4 * row, 4);
            memmove(values + 4 * row, values + 4 * other, 4);
            memcpy(values + 4 * other, held, 4);
        }
    }
    td_event shuffled = run_one(&model, event.inputs, event.input_count);
    assert_false(same_outputs(&shuffled, &expected));
    int32_t *hits = (int32_t *)shuffled.outputs[TD_TRACK_HITS].data;
    for (int64_t at = 0; at < shuffled.outputs[TD_TRACK_HITS].shape[0]; at++)
        hits[at] = (int32_t)event.truth.hit_id[hits[at]] - 1;
    assert_true(same_outputs(&shuffled, &expected));
    td_event_release(&shuffled);
    td_event_release(&expected);
    td_labelled_event_free(&event.truth);
    unserve(&model);
}

static void tracks_agree_with_three_cpu_threads(void **state)
{
    const td_device *device = test_device();
    char instruction_set[32] = "baseline";
    if (device->is_cpu && strcmp(*state, "gnn_tracks") == 0)
        sscanf(device->description, "%31[^,]", instruction_set);
    td_device *cpu = NULL;
    td_error error;
    must(td_cpu_open(instruction_set, 3, &cpu, &error), &error);
    served model = serve_default(*state, "{}", test_device()), reference = serve_default(*state, "{}", cpu);
    hit_event event = collisions(&model, 5, 2 * usual_pileup());
    td_event actual = run_one(&model, event.inputs, event.input_count),
             expected = run_one(&reference, event.inputs, event.input_count);
    assert_true(device->is_cpu || !is_gnn(&model) ? same_outputs(&actual, &expected)
                                                  : td_answers_agree(model.model, &actual, &expected));

    float *chi2 = (float *)actual.outputs[TD_TRACK_CHI2].data; /* the comparison must notice wrong fits */
    for (int64_t track = 0; track < track_count(&actual); track += 4)
        chi2[track] += 0.01F;
    assert_false(td_answers_agree(model.model, &actual, &expected));
    td_event_release(&actual);
    td_event_release(&expected);
    td_labelled_event_free(&event.truth);
    unserve(&model);
    unserve(&reference);
    cpu->ops->close(cpu);
}

/* A warp or a register holds several electrons, and looks again for the hits of only some. */
static void electrons_are_followed_alike_on_every_device(void **state)
{
    (void)state;
    const char *changes = "{\"fit\": {\"particle\": \"electron\", \"details\": true}}";
    td_device *cpu = NULL;
    td_error error;
    must(td_cpu_open("baseline", 1, &cpu, &error), &error);
    served model = serve_default("ftf_tracks", changes, test_device()),
           reference = serve_default("ftf_tracks", changes, cpu);
    hit_event event = {.input_count = TD_HIT_TENSORS};
    must(td_simulate_event(model.model->detector,
                           &(td_simulation){1, .effects = TD_ALL_EFFECTS, .particle = TD_ELECTRON},
                           usual_pileup(), &event.truth, &error),
         &error);
    td_hit_tensors(&event.truth.hits, event.inputs);
    td_event actual = run_one(&model, event.inputs, event.input_count),
             expected = run_one(&reference, event.inputs, event.input_count);
    assert_true(track_count(&actual) > 3 * usual_pileup() && same_outputs(&actual, &expected));
    td_event_release(&actual);
    td_event_release(&expected);
    td_labelled_event_free(&event.truth);
    unserve(&model);
    unserve(&reference);
    cpu->ops->close(cpu);
}

static void expect_refused_alone(const char *name, const char *changes, const char *words)
{
    served model = serve_default(name, changes, test_device());
    hit_event large = collisions(&model, 6, 45), small = collisions(&model, 3, 1);
    td_event events[] = {{large.inputs, TD_HIT_TENSORS}, {small.inputs, TD_HIT_TENSORS}},
             alone = run_one(&model, small.inputs, TD_HIT_TENSORS);
    run_batch(&model, events, 2);
    assert_int_equal(events[0].error.code, TD_RESOURCE_EXHAUSTED);
    expect_refusal(events[0].error.code, &events[0].error, words);
    assert_true(events[0].output_count == 0 && track_count(&alone) > 0 && same_outputs(&events[1], &alone));
    td_event_release(&events[1]);
    td_event_release(&alone);
    td_labelled_event_free(&large.truth);
    td_labelled_event_free(&small.truth);
    unserve(&model);
}

static void an_event_over_a_limit_is_refused_alone(void **state)
{
    (void)state;
    expect_refused_alone("gnn_tracks", "{\"graph\": {\"max_edges\": 1000}}", "max_edges is 1000");
    expect_refused_alone("gnn_tracks", "{\"graph\": {\"max_work\": 4e5, \"crowded\": {\"max_work\": 1e9}}}",
                         "seeding needs more");
    expect_refused_alone("ftf_tracks", "{\"seeding\": {\"max_work\": 6e5, \"crowded\": {\"max_work\": 1e9}}}",
                         "seeding needs more");
    expect_refused_alone("ftf_tracks", "{\"following\": {\"max_work\": 1e5}}", "following its seeds");
    /* No one pass needs so much. */
    expect_refused_alone("all_tracks", "{\"max_work\": 1.5e7}", "its passes need more");
    expect_refused_alone("pixel_tracks", "{\"max_work\": 3e6}", "linking them needs more");
}

static void running_out_of_memory_anywhere_is_a_refusal(void **state)
{
    if (device_is_emulated()) /* the same host code, and a whole run for each allocation */
        skip();
    served model = serve_default(*state, "{}", test_device());
    hit_event event = collisions(&model, 3, 1);
    assert_true(fail_each_allocation(&model, event.inputs, event.input_count) > 50);
    td_labelled_event_free(&event.truth);
    unserve(&model);
}

#define FOR_MODEL(test, model)                                                                               \
    {                                                                                                        \
#test ", " model, test, .initial_state = (model)                                                     \
    }
#define FOR_EACH_MODEL(test)                                                                                 \
    FOR_MODEL(test, "gnn_tracks"), FOR_MODEL(test, "ftf_tracks"), FOR_MODEL(test, "pixel_tracks")

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOR_EACH_MODEL(batch_mates_do_not_change_a_bit),
        FOR_EACH_MODEL(the_order_of_rows_does_not_change_a_bit),
        FOR_EACH_MODEL(tracks_agree_with_three_cpu_threads),
        FOR_MODEL(batch_mates_do_not_change_a_bit, "all_tracks"),
        FOR_MODEL(the_order_of_rows_does_not_change_a_bit, "displaced_tracks"),
        FOR_MODEL(tracks_agree_with_three_cpu_threads, "displaced_tracks"),
        FOR_MODEL(running_out_of_memory_anywhere_is_a_refusal, "all_tracks"),
        FOR_MODEL(the_order_of_rows_does_not_change_a_bit, "ftf_tracks_itk"),
        FOR_MODEL(tracks_agree_with_three_cpu_threads, "ftf_tracks_itk"),
        {"the_order_of_rows_does_not_change_a_bit, belle2_trigger", the_order_of_rows_does_not_change_a_bit,
         .initial_state = "belle2_trigger"},
        {"running_out_of_memory_anywhere_is_a_refusal, belle2_trigger",
         running_out_of_memory_anywhere_is_a_refusal, .initial_state = "belle2_trigger"},
        cmocka_unit_test(electrons_are_followed_alike_on_every_device),
        cmocka_unit_test(an_event_over_a_limit_is_refused_alone),
        FOR_EACH_MODEL(running_out_of_memory_anywhere_is_a_refusal),
    };
    return RUN_ON_DEVICES(tests);
}
