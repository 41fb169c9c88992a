/* The tables of `trackctl explain` name settings that the finders really have. */
#include <stdio.h>

#include "src/analysis/explaining/changes.h"
#include "src/core/model.h"
#include "src/core/settings.h"
#include "tests/unit/testing.h"

/* Returns the numbers that the model read. */
static json_t *numbers_of(const char *name, const json_t *changes)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, TD_SOURCE_DIR "/deploy/models/%s", name);
    json_t *numbers = json_object();
    td_model *model = NULL;
    td_error error;
    td_settings_record(numbers);
    const td_code code = td_model_load_changed(folder, false, changes, &model, &error);
    td_settings_record(NULL);
    if (code != TD_OK)
        fail_msg("%s", error.message);
    td_model_free(model);
    return numbers;
}

static td_change_list list_cuts(const td_finder_stage *stage, json_t *numbers)
{
    const td_traced_particle particle = {.truth = &(td_particle){2}};
    td_change_list list = {0};
    td_error error;
    assert_int_equal(td_list_cuts(stage, (td_model_settings){NULL, numbers}, &particle, &list, &error),
                     TD_OK);
    return list;
}

/* Each cut is among the numbers that the kind reads. Its loosest value is allowed, and is the one that is
 * then read, so no other key of the same name stands in for it. */
static void check_stage(const char *model, const td_finder_stage *stage, bool chains)
{
    json_t *numbers = numbers_of(model, NULL), *changes = json_object();
    td_change_list before = list_cuts(stage, numbers);
    int expected = 0;
    for (const td_cut *cut = stage->cuts; cut->key; cut++)
        expected +=
            !cut->entry_key && cut->quantity != TD_OF_SPECIES && (chains || !strstr(cut->key, "chaining"));
    assert_int_equal(before.count, expected);

    for (int i = 0; i < before.count; i++)
        before.items[i].is_applied = true;
    td_error error;
    assert_int_equal(td_write_changes(&before, changes, &error), TD_OK);
    json_t *loosened = numbers_of(model, changes);
    td_change_list after = list_cuts(stage, loosened);
    assert_int_equal(after.count, before.count);
    for (int i = 0; i < after.count; i++)
        if (after.items[i].current != before.items[i].loosest)
            fail_msg("%s of %s is %g", after.items[i].path, model, after.items[i].current);
    td_change_list_release(&after);
    td_change_list_release(&before);
    json_decref(loosened);
    json_decref(changes);
    json_decref(numbers);
}

static void every_cut_is_a_setting(void **state)
{
    (void)state;
    static const char *const models[][2] = {{"seeds", "seeds"},           {"seeds_atlas", "seeds"},
                                            {"seeds_itk", "seeds"},       {"ftf_tracks", "ftf_tracks"},
                                            {"gnn_tracks", "gnn_tracks"}, {"pixel_tracks", "pixel_tracks"}};
    int chaining = 0;
    for (size_t i = 0; i < TD_COUNT(models); i++) {
        td_finder_stage stages[TD_MAX_FINDER_STAGES];
        const int count = td_finder_stages(models[i][1], NULL, stages);
        assert_true(count >= 2);
        json_t *numbers = numbers_of(models[i][0], NULL);
        const bool chains = json_number_value(json_object_get(numbers, "chaining.layers")) > 0;
        json_decref(numbers);
        chaining += chains;
        for (int stage = 0; stage < count; stage++)
            check_stage(models[i][0], &stages[stage], chains);
    }
    assert_in_range(chaining, 1, TD_COUNT(models) - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_cut_is_a_setting)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
