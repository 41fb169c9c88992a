#include "client/trackctl/formats/calorimeter_files.h"

#include <unistd.h>

#include "client/trackctl/folder.h"
#include "client/trackctl/output.h"
#include "client/trackctl/suffixes.h"
#include "src/core/model.h"
#include "src/io/files.h"

static void write_cell(void *stream, int32_t cell, double eta, double phi, float noise)
{
    gzprintf(stream, "%d,%.6f,%.6f,%g\n", cell, eta, phi, noise);
}

static void write_pair(void *stream, int32_t cell, int32_t higher_cell)
{
    gzprintf(stream, "%d,%d\n", cell, higher_cell);
}

td_code write_calorimeter_model(const td_calorimeter *calorimeter, const char *folder, bool force,
                                td_error *error)
{
    /* The settings come last, so a folder that has them is whole. */
    enum { CELLS, NEIGHBOURS, SETTINGS, PARTS };
    static const char *const names[PARTS] = {"cells.csv", "neighbours.csv", "model.json"};
    static const char *const starts[PARTS] = {
        "cell_id,eta,phi,noise\n", "cell_a,cell_b\n",
        "{\n  \"format\": 1,\n  \"kind\": \"topo_clusters\",\n  \"cells\": \"cells.csv\",\n"
        "  \"neighbours\": \"neighbours.csv\",\n  \"thresholds\": [4, 2, 0]\n}\n"};
    char model[PATH_MAX], paths[PARTS][PATH_MAX];
    TD_TRY(td_join_path(folder, "topo_clusters", model, error));
    TD_TRY(check_suffix(folder, NULL, error));
    TD_TRY(claim_folder(model, NULL, error));
    for (int part = 0; part < PARTS; part++) {
        TD_TRY(td_join_path(model, names[part], paths[part], error));
        if (!force && access(paths[part], F_OK) == 0)
            return td_fail(error, TD_FAILED_PRECONDITION, "%s exists; --force replaces it", paths[part]);
    }
    for (int part = 0; part < PARTS; part++) {
        output_file file;
        TD_TRY(output_open(&file, paths[part], error));
        gzputs(file.stream, starts[part]);
        if (part == CELLS)
            td_calorimeter_visit_cells(calorimeter, write_cell, file.stream);
        if (part == NEIGHBOURS)
            td_calorimeter_visit_pairs(calorimeter, write_pair, file.stream);
        TD_TRY(output_commit(&file, error));
    }
    return TD_OK;
}

void write_energies(text_buffer *text, const float *energy, int32_t count)
{
    text_add_string(text, "cell_id,energy\n");
    for (int32_t cell = 0; cell < count; cell++) {
        text_integer_cell(text, cell);
        text_real_cell(text, energy[cell], FLOAT_DIGITS);
        text_end_row(text);
    }
}
