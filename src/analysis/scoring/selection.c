#include "src/analysis/scoring/selection.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "src/analysis/scoring/true_helix.h"

static const td_selection usual = {.pt = {TD_HARD_MIN_PT, INFINITY},
                                   .eta = {0, TD_PRIMARY_MAX_ETA},
                                   .d0 = {0, INFINITY},
                                   .radius = {0, TD_PRIMARY_MAX_RADIUS},
                                   .min_layers = TD_TARGET_LAYERS};

td_selection td_selection_blank(void)
{
    return (td_selection){{NAN, NAN}, {NAN, NAN}, {NAN, NAN}, {NAN, NAN}};
}

static td_code add_type(td_selection *selection, long type, td_error *error)
{
    if (selection->type_count == TD_MAX_SELECTED_TYPES)
        return td_fail(error, TD_INVALID_ARGUMENT, "at most %d types may be chosen", TD_MAX_SELECTED_TYPES);
    selection->types[selection->type_count++] = (int32_t)type;
    return TD_OK;
}

static td_code add_word(td_selection *selection, const char *word, size_t length, td_error *error)
{
    static const struct {
        const char *name;
        int type;
    } named[] = {{"electron", 11}, {"muon", 13}, {"pion", 211}, {"kaon", 321}, {"proton", 2212}};
    for (size_t i = 0; i < TD_COUNT(named); i++)
        if (strlen(named[i].name) == length && strncmp(word, named[i].name, length) == 0) {
            TD_TRY(add_type(selection, named[i].type, error));
            return add_type(selection, -named[i].type, error);
        }
    char *end = NULL;
    const long type = strtol(word, &end, 10);
    if (end != word + length || type == 0 || type < -INT32_MAX || type > INT32_MAX)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "the type '%.*s' is neither a PDG number nor electron, muon, pion, kaon or proton",
                       (int)TD_MIN(length, 60), word);
    return add_type(selection, type, error);
}

td_code td_selection_add_types(td_selection *selection, const char *list, td_error *error)
{
    for (const char *word = list;; word++) {
        const size_t length = strcspn(word, ",");
        TD_TRY(add_word(selection, word, length, error));
        word += length;
        if (!*word)
            return TD_OK;
    }
}

static td_code complete_range(const char *name, double range[2], const double otherwise[2], td_error *error)
{
    if (isnan(range[0]) && isnan(range[1]))
        memcpy(range, otherwise, 2 * sizeof *range);
    return range[0] >= 0 && range[0] < range[1]
               ? TD_OK
               : td_fail(error, TD_INVALID_ARGUMENT,
                         "the range of %s must rise from 0 or more, but it is from %g to %g", name, range[0],
                         range[1]);
}

td_code td_selection_complete(td_selection *selection, td_error *error)
{
    const double any[] = {0, INFINITY};
    TD_TRY(complete_range("radius", selection->radius, isnan(selection->d0[0]) ? usual.radius : any, error));
    TD_TRY(complete_range("pT", selection->pt, usual.pt, error));
    TD_TRY(complete_range("|eta|", selection->eta, usual.eta, error));
    TD_TRY(complete_range("|d0|", selection->d0, usual.d0, error));
    if (selection->min_layers == 0)
        selection->min_layers = usual.min_layers;
    return selection->min_layers >= TD_TARGET_LAYERS
               ? TD_OK
               : td_fail(error, TD_INVALID_ARGUMENT, "a target must have hits on at least %d layers",
                         TD_TARGET_LAYERS);
}

td_code td_select_targets(const td_selection *selection, td_labelled_event *event, td_error *error)
{
    bool has_types = event->particle_count == 0;
    for (int64_t i = 0; i < event->particle_count; i++)
        has_types |= event->particles[i].type != 0;
    if (selection->type_count > 0 && !has_types)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "the particles have no column 'particle_type', so they cannot be chosen by type");
    event->selection = selection;
    return TD_OK;
}

const td_selection *td_selection_of(const td_labelled_event *event)
{
    return event->selection ? event->selection : &usual;
}

static bool is_within(const double range[2], double value)
{
    return value >= range[0] && value < range[1];
}

static bool is_open(const double range[2])
{
    return range[0] == 0 && isinf(range[1]);
}

bool td_is_selected(const td_selection *selection, const td_labelled_event *event,
                    const td_particle *particle, int layers)
{
    bool has_type = selection->type_count == 0;
    for (int i = 0; i < selection->type_count; i++)
        has_type |= selection->types[i] == particle->type;
    return has_type && layers >= selection->min_layers &&
           !(selection->only_primaries && particle->is_secondary) && particle->pt > selection->pt[0] &&
           particle->pt <= selection->pt[1] && is_within(selection->eta, fabs(particle->eta)) &&
           is_within(selection->radius, td_vertex_radius(event, particle)) &&
           (is_open(selection->d0) ||
            is_within(selection->d0, fabs(td_true_perigee(event, particle, event->beam_spot).d0)));
}

__attribute__((format(printf, 2, 3))) static void add_words(td_selection_words *words, const char *format,
                                                            ...)
{
    const size_t length = strlen(words->text);
    va_list values;
    va_start(values, format);
    vsnprintf(words->text + length, sizeof words->text - length, format, values);
    va_end(values);
}

static void add_range(td_selection_words *words, const char *name, const double range[2], const char *unit)
{
    if (isinf(range[1]))
        add_words(words, "%s above %g%s", name, range[0], unit);
    else
        add_words(words, "%s of %g to %g%s", name, range[0], range[1], unit);
}

td_selection_words td_describe_selection(const td_selection *selection)
{
    td_selection_words words = {""};
    add_range(&words, selection->only_primaries ? "primaries" : "particles", selection->pt, " GeV");
    if (selection->eta[0] != usual.eta[0] || selection->eta[1] != usual.eta[1])
        add_range(&words, ", |η|", selection->eta, "");
    if (!is_open(selection->d0))
        add_range(&words, ", |d0|", selection->d0, " mm");
    if (is_open(selection->radius))
        add_words(&words, "%s", is_open(selection->d0) ? ", made anywhere" : "");
    else if (selection->radius[0] != usual.radius[0] || selection->radius[1] != usual.radius[1])
        add_range(&words, ", made at r", selection->radius, " mm");
    if (selection->min_layers != usual.min_layers)
        add_words(&words, ", on %d+ layers", selection->min_layers);
    for (int i = 0; i < selection->type_count; i++)
        add_words(&words, i ? "/%d" : ", of type %d", selection->types[i]);
    return words;
}
