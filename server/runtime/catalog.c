#include "server/runtime/catalog.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/text.h"
#include "server/json.h"
#include "server/runtime/model_folders.h"
#include "server/telemetry/log.h"
#include "src/core/model.h"

static void drop(td_served_model *served, const td_catalog_hooks *hooks)
{
    hooks->evict(hooks->context, served);
    if (served->kept_for_ever)
        return;
    td_model_free(served->model);
    free(served);
}

static td_served_model *find_served(const td_catalog *catalog, const char *name)
{
    for (size_t i = 0; catalog && i < catalog->model_count; i++)
        if (strcmp(catalog->models[i]->name, name) == 0)
            return catalog->served[i];
    return NULL;
}

/* Loads a model, and rejects it if jansson ran out of memory meanwhile, as its settings may then be
 * incomplete. */
static td_code read_model(const char *models_dir, const char *name, td_model **model, td_error *error)
{
    td_json_ran_out();
    const td_code code = td_model_load(models_dir, name, model, error);
    if (!td_json_ran_out())
        return code;
    td_model_free(*model);
    return td_fail_memory(error);
}

/* Replaces `*served`, which may be NULL, unless the model is unchanged or cannot be loaded. */
static td_code load_model(const char *models_dir, const char *name, const td_catalog_hooks *hooks,
                          td_served_model **served, td_error *error)
{
    char cleaned[NAME_MAX + 1];
    snprintf(cleaned, sizeof cleaned, "%s", name);
    td_text_clean(cleaned);
    if (strcmp(cleaned, name) != 0)
        return td_fail(error, TD_INVALID_ARGUMENT, "%s/%s: a model's name must be printable UTF-8",
                       models_dir, cleaned);
    td_model *model = NULL;
    TD_TRY(read_model(models_dir, name, &model, error));
    const bool unchanged = *served && (*served)->model->digest == model->digest;
    td_served_model *fresh = unchanged ? NULL : calloc(1, sizeof *fresh);
    if (!fresh) {
        td_model_free(model);
        return unchanged ? TD_OK : td_fail_memory(error);
    }
    fresh->model = model;
    td_waitlist_init(&fresh->waitlist, model->name, model->digest);
    fresh->waitlist.linear_cost = model->kind->linear_cost;
    for (size_t slot = 0; slot < model->input_count; slot++)
        fresh->waitlist.optional_inputs |= (uint32_t)model->inputs[slot].optional << slot;
    if (hooks->place && hooks->place(hooks->context, fresh, error) != TD_OK) {
        drop(fresh, hooks);
        return error->code;
    }
    *served = fresh;
    td_log("loaded model '%s' (kind %s, hash %s)", model->name, model->kind_name, model->hash);
    return TD_OK;
}

/* What td_catalog_read was given. */
typedef struct {
    const char *models_dir;
    const td_catalog *previous;
    const td_catalog_hooks *hooks;
    int failures;
} reading;

static td_code add_model(reading *from, const char *name, td_catalog *catalog, td_error *error)
{
    td_served_model *served = find_served(from->previous, name);
    if (load_model(from->models_dir, name, from->hooks, &served, error) != TD_OK) {
        if (!from->previous)
            return error->code;
        from->failures++;
        td_log("cannot load model '%s'%s: %s", name, served ? ", so its old version still serves" : "",
               error->message);
    }
    if (served) {
        served->catalogs++;
        catalog->served[catalog->model_count] = served;
        catalog->models[catalog->model_count++] = served->model;
    }
    return TD_OK;
}

static td_code add_models(reading *from, td_catalog *catalog, td_error *error)
{
    struct dirent **entries = NULL;
    const int count = scandir(from->models_dir, &entries, NULL, alphasort);
    if (count < 0)
        return td_fail(error, TD_NOT_FOUND, "cannot read the models folder %s: %m", from->models_dir);
    catalog->models = calloc((size_t)count + 1, sizeof(td_model *));
    catalog->served = calloc((size_t)count + 1, sizeof(td_served_model *));
    td_code code = catalog->models && catalog->served ? TD_OK : td_fail_memory(error);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (code == TD_OK && td_is_model_folder(from->models_dir, name, find_served(from->previous, name)))
            code = add_model(from, name, catalog, error);
        free(entries[i]);
    }
    free(entries);
    if (code == TD_OK && catalog->model_count == 0)
        return td_fail(error, TD_NOT_FOUND, "there are no models in %s: each needs a folder, NAME/model.json",
                       from->models_dir);
    return code;
}

td_code td_catalog_read(const char *models_dir, const td_catalog *previous, const td_catalog_hooks *hooks,
                        td_catalog **catalog, int *failures, td_error *error)
{
    td_catalog *made = calloc(1, sizeof *made);
    if (!made)
        return td_fail_memory(error);
    reading from = {models_dir, previous, hooks};
    const td_code code = add_models(&from, made, error);
    if (code != TD_OK) {
        td_catalog_free(made, hooks);
        return code;
    }
    for (size_t i = 0; previous && i < previous->model_count; i++)
        if (!find_served(made, previous->models[i]->name))
            td_log("unloaded model '%s', whose folder has gone", previous->models[i]->name);
    *catalog = made;
    *failures = from.failures;
    return TD_OK;
}

void td_catalog_free(td_catalog *catalog, const td_catalog_hooks *hooks)
{
    if (!catalog)
        return;
    for (size_t i = 0; i < catalog->model_count; i++)
        if (--catalog->served[i]->catalogs == 0)
            drop(catalog->served[i], hooks);
    free(catalog->served);
    free(catalog->models);
    free(catalog);
}

td_code td_catalog_find(const td_catalog *catalog, const char *name, size_t *index, td_error *error)
{
    for (*index = 0; *index < catalog->model_count; ++*index)
        if (strcmp(catalog->models[*index]->name, name) == 0)
            return TD_OK;
    char names[320] = "";
    for (size_t i = 0, used = 0; i < catalog->model_count; i++, used = strlen(names))
        snprintf(names + used, sizeof names - used, "%s%s", i ? ", " : "", catalog->models[i]->name);
    return td_fail(error, TD_NOT_FOUND, "there is no model '%.100s'; this server has: %s%s", name, names,
                   strlen(names) == sizeof names - 1 ? "..." : "");
}

void td_catalog_release(const td_catalog *catalog)
{
    if (catalog)
        ((td_catalog *)catalog)->users--;
}
