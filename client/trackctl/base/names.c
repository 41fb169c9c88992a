#include "client/trackctl/base/names.h"

#include <stdio.h>
#include <string.h>

#include "client/trackctl/base/terminal.h"
#include "common/macros.h"

const char *const event_part_names[] = {"hits",
                                        "simhits",
                                        "truth",
                                        "labels",
                                        "particles",
                                        "particles_initial",
                                        "particles_final",
                                        "particles_simulated",
                                        "cells",
                                        "energies",
                                        "points",
                                        "spacepoint",
                                        "spacepoints",
                                        "measurements",
                                        "measurement-simhit-map",
                                        NULL};

bool has_suffix(const char *text, const char *suffix)
{
    const size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcasecmp(text + length - suffix_length, suffix) == 0;
}

size_t length_without_gz(const char *path)
{
    return strlen(path) - (has_suffix(path, ".gz") ? strlen(".gz") : 0);
}

size_t event_prefix_length(const char *name)
{
    const size_t length = length_without_gz(name);
    for (size_t i = 0; event_part_names[i]; i++) {
        char ending[64];
        const size_t size = (size_t)snprintf(ending, sizeof ending, "-%s.csv", event_part_names[i]);
        if (length > size && strncasecmp(name + length - size, ending, size) == 0)
            return length - size;
    }
    return 0;
}

event_label event_name(const char *path)
{
    static const char *const endings[] = {".gz",          ".csv",         ".safetensors", "-hits",
                                          "-cells",       "-energies",    "-points",      "-spacepoint",
                                          "-spacepoints", "-measurements"};
    event_label name;
    snprintf(name.text, sizeof name.text, "%s", basename(path));
    for (size_t i = 0; i < TD_COUNT(endings); i++)
        if (has_suffix(name.text, endings[i]) && strlen(name.text) > strlen(endings[i]))
            name.text[strlen(name.text) - strlen(endings[i])] = '\0';
    return name;
}

event_label label_of(const char *text)
{
    event_label label;
    snprintf(label.text, sizeof label.text, "%s%.4000s", strchr("=+-@", text[0]) ? "./" : "",
             escaped(text).text);
    return label;
}
