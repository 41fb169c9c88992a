#include "client/trackctl/formats/calorimeter_files.h"

#include <unistd.h>

#include "client/trackctl/files/folder.h"
#include "client/trackctl/files/output.h"
#include "client/trackctl/files/suffixes.h"
#include "client/trackctl/formats/csv.h"
#include "client/trackctl/formats/json_file.h"
#include "src/core/model.h"
#include "src/io/files.h"

/* ATLAS's "4-2-0" thresholds on a cell's energy, in units of its noise. They are the kind's defaults too, and
 * are written out for a user to see and change. */
enum { SEED_SIGMAS = 4, GROWING_SIGMAS = 2, TERMINAL_SIGMAS = 0 };

static void write_cell(void *stream, int32_t cell, double eta, double phi, float noise)
{
    fprintf(stream, "%d,%.6f,%.6f,%g\n", cell, eta, phi, noise);
}

static void write_pair(void *stream, int32_t cell, int32_t higher_cell)
{
    fprintf(stream, "%d,%d\n", cell, higher_cell);
}

td_code write_calorimeter_model(const td_calorimeter *calorimeter, const char *folder, bool force,
                                td_error *error)
{
    /* The settings come last, so a folder that has them is whole. */
    enum { CELLS, NEIGHBOURS, SETTINGS, PARTS };
    static const char *const names[PARTS] = {"cells.csv", "neighbours.csv", "model.json"};
    char model[PATH_MAX], paths[PARTS][PATH_MAX];
    TD_TRY(td_join_path(folder, "topo_clusters", model, error));
    TD_TRY(check_suffix(folder, NULL, error));
    TD_TRY(claim_folder(model, NULL, error));
    for (int part = 0; part < PARTS; part++) {
        TD_TRY(td_join_path(model, names[part], paths[part], error));
        if (!force && access(paths[part], F_OK) == 0)
            return td_fail(error, TD_FAILED_PRECONDITION, "%s exists; --force replaces it", paths[part]);
    }
    output_file file;
    TD_TRY(output_open(&file, paths[CELLS], error));
    fputs("cell_id,eta,phi,noise\n", file.stream);
    td_calorimeter_visit_cells(calorimeter, write_cell, file.stream);
    TD_TRY(output_commit(&file, error));

    TD_TRY(output_open(&file, paths[NEIGHBOURS], error));
    fputs("cell_a,cell_b\n", file.stream);
    td_calorimeter_visit_pairs(calorimeter, write_pair, file.stream);
    TD_TRY(output_commit(&file, error));

    return write_json(model, names[SETTINGS],
                      json_pack("{si ss ss ss s[iii]}", "format", TD_MODEL_FORMAT, "kind", "topo_clusters",
                                "cells", names[CELLS], "neighbours", names[NEIGHBOURS], "thresholds",
                                SEED_SIGMAS, GROWING_SIGMAS, TERMINAL_SIGMAS),
                      error);
}

void write_energies(td_buffer *text, const float *energy, int32_t count)
{
    td_buffer_print(text, "cell_id,energy\n");
    for (int32_t cell = 0; cell < count; cell++) {
        csv_add_integer(text, cell);
        csv_add_real(text, energy[cell], FLOAT_DIGITS);
        csv_end_row(text);
    }
}
