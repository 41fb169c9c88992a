/* Which entries of the models folder are meant to be models. One that has lost its model.json still is, so
 * that loading it fails where otherwise it would vanish in silence. */
#ifndef TD_SERVER_RUNTIME_MODEL_FOLDERS_H
#define TD_SERVER_RUNTIME_MODEL_FOLDERS_H

#include <stdbool.h>

/* `is_served` if it has been a model until now. */
bool td_is_model_folder(const char *models_dir, const char *name, bool is_served);

#endif
