#include "server/runtime/model_folders.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "src/io/files.h"

static bool settings_mention(const char *models_dir, const char *model, const char *text)
{
    char path[PATH_MAX], *settings = NULL;
    snprintf(path, sizeof path, "%s/%s/model.json", models_dir, model);
    size_t size = 0;
    td_error error;
    const bool mentions = td_file_read(path, &settings, &size, &error) == TD_OK && strstr(settings, text);
    free(settings);
    return mentions;
}

/* Whether some model's settings name a file in the folder `name`, such as a detector that several share. */
static bool holds_shared_files(const char *models_dir, const char *name)
{
    char reference[NAME_MAX + sizeof "//"];
    snprintf(reference, sizeof reference, "/%s/", name);
    DIR *models = opendir(models_dir);
    bool found = false;
    for (const struct dirent *entry = NULL; models && !found && (entry = readdir(models));)
        found = entry->d_name[0] != '.' && settings_mention(models_dir, entry->d_name, reference);
    if (models)
        closedir(models);
    return found;
}

bool td_is_model_folder(const char *models_dir, const char *name, bool is_served)
{
    if (name[0] == '.' || strcmp(name, "lost+found") == 0)
        return false;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s/model.json", models_dir, name);
    struct stat status;
    if (is_served || lstat(path, &status) == 0)
        return true;
    if (errno != ENOENT) /* it is a file, or else cannot be read */
        return errno != ENOTDIR;
    const bool is_pruning_report = fnmatch("*.pruning", name, 0) == 0;
    return !is_pruning_report && !holds_shared_files(models_dir, name);
}
