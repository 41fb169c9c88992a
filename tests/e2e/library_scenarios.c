/* library_scenarios SCENARIO URLS [ARGUMENT]
 * Uses libtrackd as a trigger process would. It fails if the library breaks a promise of its header, and
 * prints what only the caller can judge. TEST_TOKEN and TEST_CA_FILE set up the client. */
#include <dirent.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/library/trackd.h"

#define CHECK(condition)                                                                                     \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), abort()))

enum { PATIENCE_MS = 300000, THREADS = 8, EVENTS = 200 };

static trackd_client *client;
static const char *argument;
static sem_t called;
static char slots[EVENTS]; /* contexts: an event's payload is its slot's number */

static trackd_tensor number_tensor(const int64_t *number)
{
    return (trackd_tensor){"data", TRACKD_UINT8, 1, {sizeof *number}, number};
}

static bool echoes(const trackd_reply *reply, int64_t number)
{
    return memcmp(trackd_reply_output(reply, "data")->data, &number, sizeof number) == 0;
}

static void echo(int64_t number)
{
    const trackd_tensor input = number_tensor(&number);
    trackd_reply *reply = NULL;
    CHECK(trackd_infer(client, "echo", &input, 1, PATIENCE_MS, &reply, NULL) == TRACKD_OK);
    CHECK(echoes(reply, number));
    trackd_reply_free(reply);
}

/* The payload is gone when this returns. */
static trackd_status submit(int64_t number, trackd_callback *callback, trackd_ticket *ticket)
{
    const trackd_tensor input = number_tensor(&number);
    const trackd_request request = {"echo", &input, 1, PATIENCE_MS};
    return trackd_submit(client, &request, callback, &slots[number], ticket, NULL);
}

static int64_t take_echo(const trackd_result *result)
{
    const int64_t number = (char *)result->context - slots;
    CHECK(result->error.status == TRACKD_OK && echoes(result->reply, number) && slots[number]++ == 0);
    trackd_reply_free(result->reply);
    return number;
}

static bool is_readable(int wait_ms)
{
    struct pollfd ready = {.events = POLLIN};
    CHECK(trackd_client_descriptor(client, &ready.fd, NULL) == TRACKD_OK);
    return poll(&ready, 1, wait_ms) == 1;
}

static atomic_int rounds_left;

static void *echo_rounds(void *unused)
{
    for (int round = 0; (round = rounds_left--) > 0;)
        echo(round);
    return unused;
}

static void threads(void)
{
    pthread_t others[THREADS];
    rounds_left = 2 * EVENTS;
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&others[i], NULL, echo_rounds, NULL) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(others[i], NULL);
}

static void polling(void)
{
    trackd_result result;
    trackd_ticket tickets[EVENTS];
    CHECK(!is_readable(0) && !trackd_collect(client, 1, &result));
    for (int i = 0; i < EVENTS; i++)
        CHECK(submit(i, NULL, &tickets[i]) == TRACKD_OK);
    for (int i = 0; i < EVENTS; i++) {
        CHECK(is_readable(PATIENCE_MS) && trackd_collect(client, 0, &result));
        puts(trackd_reply_text(result.reply, "server"));
        CHECK(result.ticket == tickets[take_echo(&result)]);
    }
    CHECK(!is_readable(0));
    CHECK(submit(0, NULL, NULL) == TRACKD_OK && is_readable(PATIENCE_MS)); /* left for trackd_client_free */
}

static void submit_next(const trackd_result *result)
{
    const int64_t number = take_echo(result);
    CHECK(trackd_server_live(client, 0, NULL) == TRACKD_FAILED_PRECONDITION);
    if (number + 1 < EVENTS)
        CHECK(submit(number + 1, submit_next, NULL) == TRACKD_OK);
    else
        sem_post(&called);
}

static void callbacks(void)
{
    CHECK(trackd_client_set_limit(client, TRACKD_MAX_IN_FLIGHT, 1, NULL) == TRACKD_OK);
    CHECK(submit(0, submit_next, NULL) == TRACKD_OK);
    sem_wait(&called);
}

static void expect_cancelled(const trackd_result *result)
{
    CHECK(result->error.status == TRACKD_CANCELLED && !result->reply);
    sem_post(&called);
}

/* For a server that never answers, or is never there. */
static void cancelling(void)
{
    trackd_ticket first = 0, second = 0, refused = 1;
    CHECK(trackd_client_set_limit(client, TRACKD_MAX_IN_FLIGHT, 0, NULL) == TRACKD_INVALID_ARGUMENT);
    CHECK(trackd_client_set_limit(client, TRACKD_MAX_IN_FLIGHT, 2, NULL) == TRACKD_OK);
    CHECK(submit(0, NULL, &first) == TRACKD_OK && submit(1, expect_cancelled, &second) == TRACKD_OK);
    CHECK(submit(2, NULL, &refused) == TRACKD_UNAVAILABLE && refused == 0);
    trackd_result result;
    CHECK(!trackd_collect(client, 50, &result));
    trackd_cancel(client, first);
    CHECK(trackd_collect(client, -1, &result) && result.ticket == first);
    expect_cancelled(&result);
    trackd_cancel(client, first);
    CHECK(submit(2, expect_cancelled, NULL) == TRACKD_OK);
    CHECK(!trackd_collect(client, 20, &result) && sem_trywait(&called) == 0 && sem_trywait(&called) != 0);
    trackd_client_free(client);
    client = NULL;
    CHECK(sem_trywait(&called) == 0 && sem_trywait(&called) == 0);
}

/* Each event has one result, whichever of its reply and its cancellation comes first. */
static void racing(void)
{
    for (int i = 0; i < EVENTS; i++) {
        trackd_ticket ticket = 0;
        trackd_result result;
        CHECK(submit(i, NULL, &ticket) == TRACKD_OK);
        usleep((useconds_t)i);
        trackd_cancel(client, ticket);
        CHECK(trackd_collect(client, -1, &result) && result.ticket == ticket && !is_readable(0));
        if (result.error.status != TRACKD_CANCELLED)
            take_echo(&result);
    }
}

static int count_sockets(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    CHECK(folder);
    for (const struct dirent *entry = NULL; (entry = readdir(folder));) {
        char target[64] = "";
        count += readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0 &&
                 strstr(target, "socket:");
    }
    closedir(folder);
    return count;
}

static void fork_and_use(int sockets)
{
    const pid_t child = fork();
    if (child == 0) {
        alarm(PATIENCE_MS / 1000);
        trackd_result result;
        /* libcurl keeps a pair of sockets for waking itself. */
        CHECK(count_sockets() <= sockets + 2 && !is_readable(0) && !trackd_collect(client, 0, &result));
        echo(getpid());
        CHECK(submit(1, NULL, NULL) == TRACKD_OK && is_readable(PATIENCE_MS) &&
              trackd_collect(client, 0, &result));
        take_echo(&result);
        trackd_client_free(client);
        _exit(EXIT_SUCCESS);
    }
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

/* Forks before any call; with connections open and a result waiting; and while other threads are in calls. */
static void forking(void)
{
    const int sockets = count_sockets();
    fork_and_use(sockets);
    threads();
    CHECK(submit(0, NULL, NULL) == TRACKD_OK && is_readable(PATIENCE_MS));
#ifndef __SANITIZE_THREAD__ /* which allows no thread in the child of a process that had several */
    fork_and_use(sockets);
#endif
#if !defined __SANITIZE_THREAD__ && !defined __SANITIZE_ADDRESS__ /* whose malloc is not safe in a fork */
    pthread_t other;
    rounds_left = INT32_MAX;
    CHECK(pthread_create(&other, NULL, echo_rounds, NULL) == 0);
    for (int i = 0; i < 8; i++)
        fork_and_use(sockets);
    rounds_left = 0;
    pthread_join(other, NULL);
#endif
    trackd_result result;
    CHECK(is_readable(0) && trackd_collect(client, 0, &result) && take_echo(&result) == 0);
    echo(7);
}

/* The argument is "TIMEOUT_MS RETRY_MS ATTEMPT_MS PRIORITY MODEL_HASH". */
static void one_event(void)
{
    const int64_t number = 0;
    const trackd_tensor input = number_tensor(&number);
    char *rest = NULL;
    trackd_request request = {"echo", &input, 1, (int)strtol(argument, &rest, 10)};
    CHECK(trackd_client_set_limit(client, TRACKD_RETRY_MS, (int)strtol(rest, &rest, 10), NULL) == TRACKD_OK);
    CHECK(trackd_client_set_limit(client, TRACKD_ATTEMPT_MS, (int)strtol(rest, &rest, 10), NULL) ==
          TRACKD_OK);
    request.priority = (int)strtol(rest, &rest, 10);
    request.model_hash = *rest ? rest + 1 : NULL;
    trackd_reply *reply = NULL;
    trackd_error error;
    if (trackd_run(client, &request, &reply, &error) == TRACKD_OK)
        printf("0 attempts=%d\n", (int)trackd_reply_number(reply, "attempts"));
    else
        printf("%d %s\n", error.status, error.message);
    trackd_reply_free(reply);
}

/* Sends four hits, with every optional column, to the model that the argument names. */
static void typed(void)
{
    const float floats[6] = {0};
    const int32_t ints[4] = {0};
    const trackd_hits hits = {4,      floats, floats, floats, ints,  ints, (const int64_t[4]){0},
                              floats, floats, floats, floats, floats};
    trackd_error error;
    trackd_seeds seeds = {0};
    trackd_tracks tracks = {0};
    const bool wants_seeds = strcmp(argument, "seeds") == 0;
    if (wants_seeds ? trackd_find_seeds(client, argument, &hits, 0, &seeds, &error)
                    : trackd_find_tracks(client, argument, &hits, 0, &tracks, &error))
        printf("%d %s\n", error.status, error.message);
    for (size_t i = 0; i < seeds.count; i++)
        printf("%d %g %g %g\n", seeds.hits[i][2], seeds.q_over_pt[i], seeds.d0[i], seeds.quality[i]);
    for (size_t i = 0; i < tracks.count; i++)
        printf("%d %g %g %g\n", tracks.hits[tracks.offsets[i]], tracks.params[i][4], tracks.cov[i][14],
               tracks.chi2[i]);
    trackd_reply_free(wants_seeds ? seeds.reply : tracks.reply);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"threads", threads},       {"polling", polling}, {"callbacks", callbacks},
                     {"cancelling", cancelling}, {"racing", racing},   {"forking", forking},
                     {"one", one_event},         {"typed", typed}};
    CHECK(argc >= 3 && trackd_client_new(argv[2], &client, NULL) == TRACKD_OK);
    CHECK(trackd_client_set_token(client, "a\r\nHeader: b", NULL) == TRACKD_INVALID_ARGUMENT);
    CHECK(trackd_client_set_token(client, getenv("TEST_TOKEN"), NULL) == TRACKD_OK);
    CHECK(!getenv("TEST_CA_FILE") ||
          trackd_client_set_ca_file(client, getenv("TEST_CA_FILE"), NULL) == TRACKD_OK);
    argument = argv[3];
    sem_init(&called, 0, 0);
    size_t chosen = 0;
    while (strcmp(scenarios[chosen].name, argv[1]) != 0)
        CHECK(++chosen < sizeof scenarios / sizeof scenarios[0]);
    scenarios[chosen].run();
    trackd_client_free(client);
    return EXIT_SUCCESS;
}
