/* Making and freeing clients, their settings, and carrying them across a fork. */
#include "client/library/trackd.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/library/handles.h"
#include "proto/clock.h"
#include "proto/codec.h"

enum { MAX_TOKEN_BYTES = 4096 };

/* Every client in the process, for the fork handlers. This lock is taken before any loop's. */
static pthread_mutex_t clients_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, trackd_client) clients;

static void before_fork(void)
{
    pthread_mutex_lock(&clients_lock);
    for (trackd_client *client = LIST_FIRST(&clients); client; client = LIST_NEXT(client, link))
        td_loop_lock(&client->loop);
}

static void after_fork(void)
{
    for (trackd_client *client = LIST_FIRST(&clients); client; client = LIST_NEXT(client, link))
        td_loop_unlock(&client->loop);
    pthread_mutex_unlock(&clients_lock);
}

static void in_child(void)
{
    for (trackd_client *client = LIST_FIRST(&clients); client; client = LIST_NEXT(client, link))
        td_loop_restart_in_child(&client->loop);
    after_fork();
}

/* A failure to start libcurl needs no check here, since curl_url and curl_multi_init then fail. */
static void start_library(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    pthread_atfork(before_fork, after_fork, in_child);
}

static td_code open_client(trackd_client *client, const char *urls, td_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    const td_code code = td_loop_open(&client->loop, urls, error);
    pthread_mutex_lock(&clients_lock);
    LIST_INSERT_HEAD(&clients, client, link);
    pthread_mutex_unlock(&clients_lock);
    return code;
}

trackd_status trackd_client_new(const char *urls, trackd_client **client, trackd_error *error)
{
    td_error failure;
    *client = malloc(sizeof **client);
    const td_code code = *client ? open_client(*client, urls ? urls : "http://" TD_DEFAULT_ADDRESS, &failure)
                                 : td_fail_memory(&failure);
    if (code != TD_OK) {
        trackd_client_free(*client);
        *client = NULL;
    }
    return td_report(code, &failure, error);
}

void trackd_client_free(trackd_client *client)
{
    if (!client)
        return;
    td_loop_stop(&client->loop);
    pthread_mutex_lock(&clients_lock);
    LIST_REMOVE(client, link);
    pthread_mutex_unlock(&clients_lock);
    td_loop_close(&client->loop);
    free(client);
}

const char *trackd_client_url(const trackd_client *client)
{
    pthread_mutex_t *working = (pthread_mutex_t *)&client->loop.working;
    pthread_mutex_lock(working);
    td_servers unchanged = client->loop.servers;
    int64_t unused = 0;
    const td_server *server = td_servers_choose(&unchanged, NULL, td_now_us(), 0, &unused);
    pthread_mutex_unlock(working);
    return server->url;
}

static td_code replace_text(trackd_client *client, char **setting, const char *prefix, const char *text,
                            td_error *error)
{
    char *joined = NULL;
    if (text && asprintf(&joined, "%s%s", prefix, text) < 0)
        return td_fail_memory(error);
    pthread_mutex_lock(&client->loop.working);
    free(*setting);
    *setting = joined;
    pthread_mutex_unlock(&client->loop.working);
    return TD_OK;
}

static bool is_token(const char *text)
{
    size_t length = 0;
    while (text[length] > ' ' && text[length] <= '~')
        length++;
    return length > 0 && length <= MAX_TOKEN_BYTES && !text[length];
}

trackd_status trackd_client_set_token(trackd_client *client, const char *token, trackd_error *error)
{
    td_error failure;
    const td_code code = token && !is_token(token)
                             ? td_fail(&failure, TD_INVALID_ARGUMENT,
                                       "a token is 1 to %d visible ASCII characters", MAX_TOKEN_BYTES)
                             : replace_text(client, &client->loop.settings.authorization,
                                            "Authorization: Bearer ", token, &failure);
    return td_report(code, &failure, error);
}

trackd_status trackd_client_set_ca_file(trackd_client *client, const char *path, trackd_error *error)
{
    td_error failure;
    char whole[PATH_MAX]; /* it is read later, perhaps after a change of folder */
    const td_code code = !realpath(path, whole) || access(whole, R_OK) != 0
                             ? td_fail(&failure, TD_INVALID_ARGUMENT,
                                       "cannot read the certificates in %.300s: %m", path ? path : "NULL")
                             : replace_text(client, &client->loop.settings.ca_file, "", whole, &failure);
    return td_report(code, &failure, error);
}

static td_code set_limit(trackd_client *client, trackd_limit limit, int value, td_error *error)
{
    const struct {
        int *setting, least;
        pthread_mutex_t *guard;
    } limits[] = {[TRACKD_MAX_IN_FLIGHT] = {&client->loop.max_in_flight, 1, &client->loop.lock},
                  [TRACKD_RETRY_MS] = {&client->loop.settings.retry_ms, -1, &client->loop.working},
                  [TRACKD_ATTEMPT_MS] = {&client->loop.settings.attempt_ms, 0, &client->loop.working}};
    if ((size_t)limit >= TD_COUNT(limits))
        return td_fail(error, TD_INVALID_ARGUMENT, "there is no limit number %d", (int)limit);
    if (value < limits[limit].least)
        return td_fail(error, TD_INVALID_ARGUMENT, "this limit is at least %d, not %d", limits[limit].least,
                       value);
    pthread_mutex_lock(limits[limit].guard);
    *limits[limit].setting = value;
    pthread_mutex_unlock(limits[limit].guard);
    return TD_OK;
}

trackd_status trackd_client_set_limit(trackd_client *client, trackd_limit limit, int value,
                                      trackd_error *error)
{
    td_error failure;
    return td_report(set_limit(client, limit, value, &failure), &failure, error);
}
