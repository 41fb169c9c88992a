/* Tells the models in the models folder from its other entries. */
#ifndef TD_SERVER_RUNTIME_MODEL_FOLDERS_H
#define TD_SERVER_RUNTIME_MODEL_FOLDERS_H

#include <stdbool.h>

/* Whether the entry `name` is meant to be a model. Plain files, hidden folders, pruning reports and folders
 * of files that models share are not. Any other folder is, even with no model.json, so that a broken model
 * gives an error instead of vanishing in silence. `is_served` says that the entry has been a model until
 * now. */
bool td_is_model_folder(const char *models_dir, const char *name, bool is_served);

#endif
