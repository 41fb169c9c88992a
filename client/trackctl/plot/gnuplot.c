#include "client/trackctl/plot/gnuplot.h"

#include <errno.h>
#include <jansson.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/trackctl/base/names.h"
#include "client/trackctl/files/output.h"

static td_code open_temporary(FILE **file, td_error *error)
{
    *file = tmpfile();
    return *file
               ? TD_OK
               : td_fail(error, TD_FAILED_PRECONDITION, "cannot make a temporary file: %s", strerror(errno));
}

td_code gnuplot_begin(gnuplot *plot, const char *path, int width, int height, td_error *error)
{
    *plot = (gnuplot){.path = path};
    const bool is_svg = has_suffix(path, ".svg");
    if (!is_svg && !has_suffix(path, ".png"))
        return td_fail(error, TD_INVALID_ARGUMENT, "%s: a picture's name must end in .svg or .png", path);
    TD_TRY(open_temporary(&plot->script, error));
    /* The two terminals measure fonts differently. */
    fprintf(plot->script,
            "set encoding utf8\n"
            "set terminal %s size %d,%d noenhanced background 'white' font 'sans-serif,%d'\n"
            "set border linecolor rgb '#505050'\n"
            "set tics out nomirror scale 0.6 textcolor rgb '#303030'\n",
            is_svg ? "svg" : "pngcairo", width, height, is_svg ? 14 : 11);
    return TD_OK;
}

/* Every byte is an octal escape, since gnuplot runs what lies between backquotes even inside a string. */
void gnuplot_quote(const gnuplot *plot, const char *text)
{
    json_t *as_utf8 = json_string(text);
    fputc('"', plot->script);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        fprintf(plot->script, "\\%03o", *at < ' ' || (*at > '~' && !as_utf8) ? '?' : *at);
    fputc('"', plot->script);
    json_decref(as_utf8);
}

/* `files` become its standard input, output and error. */
static td_code run_gnuplot(FILE *const files[3], td_error *error)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int descriptor = 0; descriptor < 3; descriptor++)
        posix_spawn_file_actions_adddup2(&actions, fileno(files[descriptor]), descriptor);
    pid_t child = 0;
    const int failure = posix_spawnp(&child, "gnuplot", &actions, NULL,
                                     (char *[]){"gnuplot", "--default-settings", NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure)
        return td_fail(error, TD_FAILED_PRECONDITION, "cannot run gnuplot, which draws the picture: %s",
                       strerror(failure));
    int status = -1;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    if (status == 0)
        return TD_OK;
    char line[256], last[sizeof line] = "it gave no reason";
    rewind(files[STDERR_FILENO]);
    while (fscanf(files[STDERR_FILENO], " %255[^\n]", line) == 1)
        memcpy(last, line, sizeof last);
    return td_fail(error, TD_INTERNAL, "gnuplot failed: %s", last);
}

/* gnuplot does not notice when its output cannot be written. */
static bool is_whole(FILE *picture, const char *path)
{
    const char *ending = has_suffix(path, ".svg") ? "</svg>" : "IEND";
    char tail[16];
    return fseek(picture, -(long)sizeof tail, SEEK_END) == 0 && fread(tail, sizeof tail, 1, picture) == 1 &&
           memmem(tail, sizeof tail, ending, strlen(ending));
}

static td_code save(FILE *picture, const char *path, td_error *error)
{
    if (!is_whole(picture, path))
        return td_fail(error, TD_FAILED_PRECONDITION, "gnuplot did not finish %s; is /tmp full?", path);
    output_file file;
    TD_TRY(output_open(&file, path, error));
    rewind(picture);
    char bytes[BUFSIZ];
    for (size_t count; (count = fread(bytes, 1, sizeof bytes, picture)) > 0;)
        fwrite(bytes, 1, count, file.stream);
    return output_commit(&file, error);
}

static td_code draw(const gnuplot *plot, FILE **picture, FILE **messages, td_error *error)
{
    if (fflush(plot->script) != 0 || ferror(plot->script))
        return td_fail(error, TD_FAILED_PRECONDITION, "cannot write gnuplot's script: %s", strerror(errno));
    rewind(plot->script);
    TD_TRY(open_temporary(picture, error));
    TD_TRY(open_temporary(messages, error));
    TD_TRY(run_gnuplot((FILE *[]){plot->script, *picture, *messages}, error));
    return save(*picture, plot->path, error);
}

td_code gnuplot_finish(gnuplot *plot, td_error *error)
{
    FILE *picture = NULL, *messages = NULL;
    const td_code code = draw(plot, &picture, &messages, error);
    if (picture)
        fclose(picture);
    if (messages)
        fclose(messages);
    gnuplot_discard(plot);
    return code;
}

void gnuplot_discard(gnuplot *plot)
{
    if (plot->script)
        fclose(plot->script);
    plot->script = NULL;
}
