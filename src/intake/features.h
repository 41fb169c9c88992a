/* Lets any hit model take the matrix FEATURES in place of its hit columns, as the GNN tool of ATLAS's Athena
 * sends it. The columns are made from it while the event is checked, so the kind sees an ordinary event. */
#ifndef TD_SRC_INTAKE_FEATURES_H
#define TD_SRC_INTAKE_FEATURES_H

#include "src/core/model.h"

#define TD_FEATURE_NAMES_KEY "feature_names"

/* Keeps a model's "feature_names" in `model->features`. Call it while the kind loads. */
td_code td_feature_intake_load(td_model *model, const char *names, td_error *error);
/* Once the kind has loaded: finds each hit column's feature, and adds FEATURES to the model's inputs. */
td_code td_feature_intake_declare(td_model *model, td_error *error);
/* Accepts NULL. */
void td_feature_intake_free(td_feature_intake *intake);

/* The event's FEATURES, if the model takes them and they stand for its hit columns; or else NULL. */
const td_tensor *td_features_of(const td_model *model, const td_event *event);
/* The bytes of `room` that the columns made from them take. */
size_t td_features_room(const td_model *model, const td_tensor *features);
/* As td_event_bind, for an event that has them. */
td_code td_features_bind(const td_model *model, const td_tensor *features, td_event *event);
/* If an error names a column that was made from them, makes it name FEATURES, which the client sent. */
td_code td_features_blame(const td_model *model, td_error *error);

#endif
