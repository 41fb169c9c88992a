#include "client/trackctl/formats/explanation.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static double number(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static const char *text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static void print_particle(const json_t *particle)
{
    static const char *const columns[] = {"pt", "eta", "phi", "d0", "z0", "radius"};
    if (!particle) {
        printf("%20s %10s", "particle", "type");
    } else if (number(particle, "type") == 0) {
        printf("%20s %10s", text(particle, "id"), "-");
    } else {
        printf("%20s %10.0f", text(particle, "id"), number(particle, "type"));
    }
    for (size_t i = 0; i < sizeof columns / sizeof *columns; i++)
        if (particle)
            printf(" %9.3f", number(particle, columns[i]));
        else
            printf(" %9s", columns[i]);
    putchar('\n');
}

void print_missed(const json_t *report)
{
    const json_t *missed = json_object_get(report, "missed");
    printf("%zu of %.0f targets are not found.%s\n", json_array_size(missed), number(report, "targets"),
           json_array_size(missed) > 0 ? " To see why, give one's id with --particle.\n" : "");
    if (json_array_size(missed) > 0)
        print_particle(NULL);
    for (size_t i = 0; i < json_array_size(missed); i++)
        print_particle(json_array_get(missed, i));
}

static void print_hits(const json_t *report, const char *thing)
{
    const json_t *hits = json_object_get(report, "hits");
    if (json_array_size(hits) > 0)
        printf("\n%20s %10s %9s %9s %9s  taken by\n", "hit", "volume", "layer", "r", "z");
    for (size_t i = 0; i < json_array_size(hits); i++) {
        const json_t *hit = json_array_get(hits, i);
        const char *owner = text(hit, "owner");
        printf("%20" JSON_INTEGER_FORMAT " %10.0f %9.0f %9.1f %9.1f",
               json_integer_value(json_object_get(hit, "hit_id")), number(hit, "volume_id"),
               number(hit, "layer_id"), number(hit, "r"), number(hit, "z"));
        if (!isnan(number(hit, "taken_by")))
            printf("  %s %.0f", thing, number(hit, "taken_by"));
        if (!isnan(number(hit, "taken_by")) && !owner)
            printf(", a fake");
        if (owner && strcmp(owner, text(json_object_get(report, "particle"), "id")) != 0)
            printf(", mostly of particle %s", owner);
        putchar('\n');
    }
}

static void print_loss(const json_t *loss)
{
    printf("\n  %s: %s\n    %s ", text(loss, "stage"), text(loss, "reason"), text(loss, "setting"));
    if (json_object_get(loss, "add")) {
        printf("needs the entry ");
        json_dumpf(json_object_get(loss, "add"), stdout, 0);
        putchar('\n');
    } else if (text(loss, "set")) {
        printf("needs to be \"%s\"\n", text(loss, "set"));
    } else {
        printf("is %g, and the particle needs %g: set it to %g\n", number(loss, "cut"), number(loss, "value"),
               number(loss, "set"));
    }
}

static void print_score(const char *when, const json_t *score, const char *thing)
{
    printf("  %-7s %.0f %ss, %.2f%% fake and %.2f%% duplicates; %.2f%% of %.0f targets found\n", when,
           number(score, "count"), thing, 100 * number(score, "fake"), 100 * number(score, "duplicate"),
           100 * number(score, "efficiency"), number(score, "targets"));
}

void print_explanation(const json_t *report, const char *thing)
{
    const double harmless_offset = 0.1; /* mm: a few widths of a beam */
    print_particle(NULL);
    print_particle(json_object_get(report, "particle"));
    print_hits(report, thing);
    if (json_is_true(json_object_get(report, "found"))) {
        puts("\nIt is found.");
        return;
    }
    puts("\nIt is not found.");
    const json_t *offset = json_object_get(report, "beam_offset"),
                 *losses = json_object_get(report, "losses"), *obstacle = json_object_get(report, "obstacle");
    const double distance =
        hypot(json_number_value(json_array_get(offset, 0)), json_number_value(json_array_get(offset, 1)));
    if (distance > harmless_offset)
        printf("The model took the beam line to be %.2f mm from the true one; see --beam-spot.\n", distance);
    if (json_is_true(json_object_get(report, "crowded")))
        puts("The event is crowded, so the cuts below, and any change to them, are the model's 'crowded' "
             "ones.");
    for (size_t i = 0; i < json_array_size(losses); i++)
        print_loss(json_array_get(losses, i));
    if (obstacle) {
        printf("\n  %s: %s\n    no change of the cuts was found to get it past this\n",
               text(obstacle, "stage"), text(obstacle, "reason"));
        return;
    }
    printf("\nWith %s in the model.json, it is found. The whole event has:\n",
           json_array_size(losses) > 1 ? "those changes" : "that change");
    print_score("before", json_object_get(report, "before"), thing);
    print_score("after", json_object_get(report, "after"), thing);
}
