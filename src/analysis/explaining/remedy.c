#include "src/analysis/explaining/remedy.h"

#include <math.h>

#include "src/analysis/statistics.h"

enum { NEEDED_DIGITS = 3, ADVISED_DIGITS = 2 };

/* The sorts of change, from the likeliest cause of a loss to the least. If a looser cut helps, the layers
 * were searched, so they are not to blame. */
typedef enum { SUSPECT_CUT, OTHER_CUT, LAYERS, USELESS } sort;

static sort sort_of(const td_change *change)
{
    if (!change->added && change->loosest == change->current)
        return USELESS;
    return change->is_suspect ? SUSPECT_CUT : change->added ? LAYERS : OTHER_CUT;
}

td_code td_try_changes(const td_remedy_search *search, bool *passes, td_error *error)
{
    json_t *settings = json_deep_copy(search->base);
    td_code code = settings ? td_write_changes(search->changes, settings, error) : td_fail_memory(error);
    if (code == TD_OK)
        code = td_experiment_try(search->experiment, settings, search->stage->checkpoint,
                                 search->stage->is_alone, passes, error);
    json_decref(settings);
    return code;
}

/* Applies the changes up to a sort, and no others. Returns the number of that sort. */
static int apply_up_to(const td_change_list *changes, sort last)
{
    int count = 0;
    for (td_change *change = changes->items; change < changes->items + changes->count; change++) {
        change->is_applied = sort_of(change) <= last;
        count += sort_of(change) == last;
    }
    return count;
}

static int count_applied(const td_change_list *changes)
{
    int count = 0;
    for (int i = 0; i < changes->count; i++)
        count += changes->items[i].is_applied;
    return count;
}

/* The value to try between two. Cuts span decades, so the scale is logarithmic, except near zero. Returns one
 * of the two if none is left between them. */
static double between(const td_cut *cut, double fails, double passes)
{
    const double finest = 1e-6; /* below this, a value is as good as zero */
    const double scale = cut->is_whole ? 1 : fmax(1e-3 * fmin(fabs(fails), 1), finest);
    const double middle = scale * sinh((asinh(fails / scale) + asinh(passes / scale)) / 2);
    const double rounded =
        cut->is_whole ? round((fails + passes) / 2) : td_significant(middle, NEEDED_DIGITS);
    return fabs(fails - passes) > finest && (rounded - fails) * (passes - rounded) > 0 ? rounded : passes;
}

/* Tries all the cuts at ever smaller parts of the way to their loosest. */
static td_code loosen_partly(const td_remedy_search *search, bool *passes, td_error *error)
{
    enum { HALVINGS = 3 };
    const td_change_list *changes = search->changes;
    for (int round = 0; !*passes && round < HALVINGS; round++) {
        for (td_change *change = changes->items; change < changes->items + changes->count; change++)
            if (!change->added)
                change->value = between(change->cut, change->current, change->value);
        TD_TRY(td_try_changes(search, passes, error));
    }
    return TD_OK;
}

/* Tries the suspects, then each other cut with them, then all cuts, and then the layers too. Single cuts come
 * before all of them, since to loosen many lets in rivals that may take the particle's hits. */
static td_code loosen_until_it_passes(const td_remedy_search *search, bool *passes, td_error *error)
{
    const td_change_list *changes = search->changes;
    *passes = false;
    if (apply_up_to(changes, SUSPECT_CUT) > 0)
        TD_TRY(td_try_changes(search, passes, error));
    for (td_change *change = changes->items; !*passes && change < changes->items + changes->count; change++) {
        if (sort_of(change) != OTHER_CUT)
            continue;
        change->is_applied = true;
        TD_TRY(td_try_changes(search, passes, error));
        change->is_applied = *passes;
    }
    for (sort last = OTHER_CUT; last <= LAYERS; last++)
        if (!*passes && apply_up_to(changes, last) > 0)
            TD_TRY(td_try_changes(search, passes, error));
    return count_applied(changes) > 0 ? loosen_partly(search, passes, error) : TD_OK;
}

/* Takes back a change if the particle passes without it. */
static td_code spare(const td_remedy_search *search, td_change *change, td_error *error)
{
    if (!change->is_applied || count_applied(search->changes) == 1)
        return TD_OK;
    bool passes = false;
    change->is_applied = false;
    TD_TRY(td_try_changes(search, &passes, error));
    change->is_applied = !passes;
    return TD_OK;
}

/* The nearest value with fewer digits, on the loose side. */
static double rounder(const td_change *change)
{
    const double value = change->needed;
    if (change->cut->is_whole || value == 0)
        return value;
    const double step = pow(10, floor(log10(fabs(value))) + 1 - ADVISED_DIGITS), slack = 1e-9;
    const double steps = change->cut->is_least ? floor(value / step + slack) : ceil(value / step - slack);
    return td_significant(steps * step, ADVISED_DIGITS);
}

/* Bisects between the value that fails and the one that passes. */
static td_code tighten(const td_remedy_search *search, td_change *change, td_error *error)
{
    double fails = change->current;
    bool passes = false;
    change->needed = td_applied_value(change);
    while ((change->value = between(change->cut, fails, change->needed)) != change->needed) {
        TD_TRY(td_try_changes(search, &passes, error));
        *(passes ? &change->needed : &fails) = change->value;
    }
    change->value = rounder(change);
    if (change->value != change->needed)
        TD_TRY(td_try_changes(search, &passes, error));
    change->value = passes ? td_applied_value(change) : change->needed;
    return TD_OK;
}

td_code td_find_remedy(const td_remedy_search *search, bool *is_found, td_error *error)
{
    static const sort sparing_order[] = {OTHER_CUT, LAYERS, SUSPECT_CUT};
    td_change *items = search->changes->items;
    TD_TRY(loosen_until_it_passes(search, is_found, error));
    /* Both go backwards: the likelier cuts are then the ones that stay, and a cap is set after its cut. */
    for (size_t round = 0; *is_found && round < TD_COUNT(sparing_order); round++)
        for (int i = search->changes->count - 1; i >= 0; i--)
            if (sort_of(&items[i]) == sparing_order[round])
                TD_TRY(spare(search, &items[i], error));
    for (int i = search->changes->count - 1; *is_found && i >= 0; i--) {
        if (i + 1 < search->changes->count && items[i + 1].cut->is_capped)
            TD_TRY(spare(search, &items[i], error));
        if (items[i].is_applied && !items[i].added)
            TD_TRY(tighten(search, &items[i], error));
    }
    return TD_OK;
}
