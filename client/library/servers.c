#include "client/library/servers.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proto/clock.h"

enum {
    FIRST_PAUSE_US = 10000,
    MAX_DOUBLINGS = 6, /* so the longest pause is 640 ms */
    SHUN_FACTOR = 10,  /* a server is avoided for this many times as long as it wasted */
    MAX_SHUN_US = 30 * TD_US_PER_S,
    LEAST_BATCH_US = 1000,       /* shorter waits are the noise of waking a thread */
    BATCHES_AVERAGED = 8,        /* the span of the running mean of batch times */
    QUEUE_HALF_LIFE_US = 500000, /* a measured queue counts half as much after this */
    MAX_BATCHES_AHEAD = 1 << 10, /* so that the longest queue fades in about ten half-lives */
};

static bool is_this_machine(const char *host)
{
    struct in_addr v4;
    if (inet_aton(host, &v4))
        return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET || v4.s_addr == INADDR_ANY;
    char bare[INET6_ADDRSTRLEN] = "";
    struct in6_addr v6;
    if (sscanf(host, "[%45[^]]", bare) == 1 && inet_pton(AF_INET6, bare, &v6) == 1)
        return IN6_IS_ADDR_LOOPBACK(&v6);
    const char *dot = strrchr(host, '.');
    return strcasecmp(dot ? dot + 1 : host, "localhost") == 0;
}

static td_code check_url(const char *url, bool *is_local, td_error *error)
{
    CURLU *parts = curl_url();
    if (!parts)
        return td_fail_memory(error);
    char *host = NULL;
    const bool is_http = strncasecmp(url, "http://", strlen("http://")) == 0 ||
                         strncasecmp(url, "https://", strlen("https://")) == 0;
    const bool valid = is_http && !strpbrk(url, "?# ") &&
                       curl_url_set(parts, CURLUPART_URL, url, 0) == CURLUE_OK &&
                       curl_url_get(parts, CURLUPART_HOST, &host, 0) == CURLUE_OK;
    *is_local = valid && is_this_machine(host);
    curl_free(host);
    curl_url_cleanup(parts);
    return valid ? TD_OK
                 : td_fail(error, TD_INVALID_ARGUMENT,
                           "'%.200s' is not a server's URL, such as http://HOST:8000", url);
}

static td_code add_server(td_servers *servers, const char *text, size_t length, td_error *error)
{
    while (length > 0 && strchr("/ ", text[length - 1]))
        length--;
    char *url = NULL;
    if (asprintf(&url, "%s%.*s", memmem(text, length, "://", 3) ? "" : "http://", (int)length, text) < 0)
        return td_fail_memory(error);
    td_server *server = &servers->items[servers->count++];
    server->url = url;
    return check_url(url, &server->is_local, error);
}

td_code td_servers_open(td_servers *servers, const char *urls, td_error *error)
{
    size_t count = 1;
    for (const char *at = urls; *at; at++)
        count += *at == ',';
    *servers = (td_servers){calloc(count, sizeof *servers->items)};
    if (!servers->items)
        return td_fail_memory(error);
    td_servers_restart(servers);
    for (size_t i = 0; i < count; i++) {
        urls += strspn(urls, " ");
        const size_t length = strcspn(urls, ",");
        TD_TRY(add_server(servers, urls, length, error));
        urls += length + 1;
    }
    return TD_OK;
}

void td_servers_close(td_servers *servers)
{
    for (size_t i = 0; i < servers->count; i++)
        free(servers->items[i].url);
    free(servers->items);
}

void td_servers_restart(td_servers *servers)
{
    const int64_t seed = td_now_us() ^ (int64_t)getpid() << 24;
    memcpy(servers->random_state, &seed, sizeof servers->random_state);
    for (size_t i = 0; i < servers->count; i++) {
        servers->items[i].in_flight = 0;
        servers->items[i].liveness_check = NULL;
    }
}

/* Returns this client's calls at a server, plus the queue that others made there. An old measurement of that
 * queue fades, so a server that was once busy is tried again. */
static int64_t load_of(const td_server *server, int64_t now_us)
{
    const int64_t half_lives = (now_us - server->measured_us) / QUEUE_HALF_LIFE_US;
    return server->in_flight + (server->batches_ahead >> TD_MIN(half_lives, 31));
}

/* Lower is better. In order of weight, a server costs more if it is frozen, paused, under suspicion or tried
 * already, and its load only breaks ties. A server that has failed gets one call at a time until it
 * answers. */
static int64_t cost_of(const td_server *server, td_trial trial, int64_t now_us)
{
    const bool on_probation = server->failures > 0 && server->in_flight > 0;
    const bool suspect = on_probation || now_us < server->shunned_until_us;
    const int64_t rank =
        8 * server->is_frozen + 4 * (now_us < server->paused_until_us) + 2 * suspect + (trial == TD_TRIED);
    return (rank << 32) + load_of(server, now_us);
}

td_server *td_servers_choose(td_servers *servers, const td_trial *trials, int64_t now_us,
                             int64_t retry_until_us, int64_t *ask_again_us)
{
    /* Clients that leave a busy server must not all go to the same one. */
    size_t first = servers->favourite;
    if (load_of(&servers->items[first], now_us) > 0)
        first = (size_t)nrand48(servers->random_state);

    td_server *best = NULL;
    int64_t best_cost = INT64_MAX;
    *ask_again_us = TD_NEVER;
    for (size_t i = first; i < first + servers->count; i++) {
        td_server *server = &servers->items[i % servers->count];
        const td_trial trial = trials ? trials[i % servers->count] : TD_UNTRIED;
        const int64_t free_us = TD_MAX(server->paused_until_us, now_us);
        const bool in_time = free_us < retry_until_us;
        if (trial == TD_HOPELESS || (trial == TD_TRIED && !in_time))
            continue;
        const int64_t cost = cost_of(server, trial, now_us);
        if (free_us > now_us && in_time) {
            *ask_again_us = TD_MIN(*ask_again_us, free_us);
        } else if (cost < best_cost) {
            best = server;
            best_cost = cost;
        }
    }
    /* A paused or frozen server is used only if waiting would not free a better one. */
    const bool is_last_resort = best && (best->paused_until_us > now_us || best->is_frozen);
    return is_last_resort && *ask_again_us != TD_NEVER ? NULL : best;
}

bool td_servers_offer_escape(const td_servers *servers, const td_trial *trials, bool may_retry)
{
    for (size_t i = 0; i < servers->count; i++)
        if (!servers->items[i].is_frozen && (trials[i] == TD_UNTRIED || (trials[i] == TD_TRIED && may_retry)))
            return true;
    return false;
}

void td_server_note_life(td_server *server, int64_t now_us)
{
    server->heard_us = server->silent_since_us = now_us;
    server->is_frozen = false;
}

void td_servers_note_answer(td_servers *servers, td_server *server, bool succeeded)
{
    if (succeeded)
        servers->favourite = (size_t)(server - servers->items);
    server->failures = 0;
    server->paused_until_us = server->shunned_until_us = 0;
}

void td_servers_note_queue(td_servers *servers, td_server *server, int64_t queue_us, int64_t compute_us,
                           int64_t now_us)
{
    /* Averaged over models, since a quick event waits behind slow ones. */
    compute_us = TD_MIN(TD_MAX(compute_us, 0), INT32_MAX);
    servers->batch_us += (compute_us - servers->batch_us) / (servers->batch_us ? BATCHES_AVERAGED : 1);
    const int64_t batches = TD_MAX(queue_us, 0) / TD_MAX(servers->batch_us, LEAST_BATCH_US);
    const int64_t own = TD_MAX(server->in_flight - 1, 0);
    server->batches_ahead = TD_MIN(TD_MAX(batches - own, 0), MAX_BATCHES_AHEAD);
    server->measured_us = now_us;
}

void td_servers_note_failure(td_servers *servers, td_server *server, int64_t wasted_us, int64_t now_us)
{
    /* Calls that fail together count once. */
    if (now_us >= server->paused_until_us) {
        const int64_t longest_us = (int64_t)FIRST_PAUSE_US << server->failures;
        server->paused_until_us = now_us + longest_us - nrand48(servers->random_state) % (longest_us / 2);
        server->failures = TD_MIN(server->failures + 1, MAX_DOUBLINGS);
    }
    const int64_t shunned_until_us = now_us + TD_MIN(SHUN_FACTOR * wasted_us, MAX_SHUN_US);
    server->shunned_until_us = TD_MAX(server->shunned_until_us, shunned_until_us);
}
