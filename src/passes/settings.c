/* Reads the list "passes" of a model. */
#include "src/core/settings.h"
#include "common/array.h"
#include "src/passes/passes.h"

static td_code load_search(td_search *search, const td_fitter *fitter, json_t *entry, td_error *error)
{
    json_t *seeding = NULL, *following = NULL;
    const td_setting fields[] = {{"seeding", TD_SETTING_OBJECT, &seeding},
                                 {"following", TD_SETTING_OBJECT, &following}};
    TD_TRY(td_settings_read(entry, fields, TD_COUNT(fields), error));
    TD_TRY(td_search_load(search, fitter, seeding, following, error));
    search->follower.drops_shared_hits = true;
    /* Each track then keeps two hits or more, which bounds the number of tracks. */
    return search->follower.cuts.contest.max_shared <= 0.5F
               ? TD_OK
               : td_fail(error, TD_INVALID_ARGUMENT, "following: 'max_shared' must not be above 0.5");
}

static td_code load_pass(td_search *search, const td_fitter *fitter, const json_t *entry, json_t *common,
                         td_error *error)
{
    if (!json_is_object(entry))
        return td_fail(error, TD_INVALID_ARGUMENT, "it must be an object");
    json_t *merged = json_deep_copy(entry);
    const td_code code = merged && json_object_update_recursive(merged, common) == 0
                             ? load_search(search, fitter, merged, error)
                             : td_fail_memory(error);
    json_decref(merged);
    return code;
}

td_code td_passes_load(td_passes *passes, const td_fitter *fitter, json_t *list, json_t *seeding,
                       json_t *following, td_error *error)
{
    const size_t count = json_array_size(list);
    if (count == 0 || count > TD_MAX_PASSES)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "a model needs from 1 to %d 'passes', which 'trackctl plan' makes from its goal",
                       TD_MAX_PASSES);
    json_t *common = json_pack("{sO* sO*}", "seeding", seeding, "following", following);
    passes->searches = td_new_array(count, sizeof *passes->searches);
    td_code code = common && passes->searches ? TD_OK : td_fail_memory(error);
    for (size_t i = 0; code == TD_OK && i < count; i++)
        if (load_pass(&passes->searches[passes->count++], fitter, json_array_get(list, i), common, error) !=
            TD_OK)
            code = td_error_context(error, "passes: entry %zu", i);
    json_decref(common);
    return code;
}

void td_passes_release(td_passes *passes)
{
    for (int i = 0; i < passes->count; i++)
        td_search_release(&passes->searches[i]);
    free(passes->searches);
}
