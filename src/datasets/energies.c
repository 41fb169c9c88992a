#include "src/datasets/energies.h"

td_code td_read_current_energies(td_event_file *file, td_table *table, td_error *error)
{
    *table = (td_table){{{"energy", TD_FP32}, {"cell_id", TD_INT64, .optional = true}}};
    TD_TRY(td_event_file_read(file, file->path, table, error));
    const int64_t *ids = table->columns[1].data;
    for (int64_t row = 0; ids && row < table->rows; row++)
        if (ids[row] != row)
            return td_fail(error, TD_INVALID_ARGUMENT,
                           "%s: line %d: every cell needs a row, in order of 'cell_id' from 0", file->path,
                           table->lines[row]);
    return TD_OK;
}
