/*
 * Waits in known ways. Usage: waits SCENE
 * Each thread prints what its own clock says of it, as "NAME WHAT NANOSECONDS".
 */
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))
#define MS    1000000L
#define PAGE  4096L

struct account {
    long history[16];
    pthread_mutex_t lock;
};

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t other_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_ready = PTHREAD_COND_INITIALIZER;
static atomic_int stage;
static int ends[2];

static long read_clock(clockid_t clock)
{
    struct timespec time;

    clock_gettime(clock, &time);
    return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static long now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

static void must(int worked)
{
    if (!worked)
        abort();
}

static APART void nap(long ms)
{
    must(!nanosleep(&(struct timespec){0, ms * MS}, NULL));
}

static APART void spin(long ms)
{
    for (long until = now() + ms * MS; now() < until;)
        continue;
}

static void await_stage(int wanted)
{
    while (stage < wanted)
        sched_yield();
}

/* So that a wait happens whatever the load: the one who ends it first sees that it has begun. */
static void await_block(pid_t process, pid_t thread)
{
    char path[64], state = 0;

    snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", process, thread);
    while (state != 'S') {
        FILE *file = fopen(path, "r");

        must(file && fscanf(file, "%*d %*s %c", &state) == 1);
        fclose(file);
        sched_yield();
    }
}

static void await_main(void)
{
    await_block(getpid(), getpid());
}

static pthread_t start(void *(*function)(void *), void *argument)
{
    pthread_t thread;

    must(!pthread_create(&thread, NULL, function, argument));
    return thread;
}

static APART void release_table(void)
{
    must(!pthread_mutex_unlock(&table_lock));
}

static APART void take_table(void)
{
    must(!pthread_mutex_lock(&table_lock));
}

static void *hold_table(void *unused)
{
    long born = now();

    prctl(PR_SET_NAME, "holder");
    take_table();
    stage = 1;
    await_stage(2);

    long until = now() + 300 * MS;
    await_main();
    spin((until - now()) / MS);
    release_table();
    printf("holder life %ld\n", now() - born);
    return unused;
}

static void sleep_and_lock(void)
{
    long born = now();

    nap(600);

    long slept = now();
    pthread_t holder = start(hold_table, NULL);

    await_stage(1);

    long asked = now();
    stage = 2;
    take_table();

    long got = now();
    pthread_join(holder, NULL);
    printf("waits sleep %ld\nwaits lock %ld\n", slept - born, got - asked);
    printf("waits life %ld\nwaits on_cpu %ld\n", now() - born, read_clock(CLOCK_THREAD_CPUTIME_ID));
}

static APART struct account *open_account(void)
{
    struct account *account = calloc(1, sizeof(*account));

    must(account != NULL);
    return account;
}

static APART void feed(int descriptor)
{
    must(write(descriptor, "x", 1) == 1);
}

static APART void read_pipe(void)
{
    must(read(ends[0], &(char){0}, 1) == 1);
}

static APART void read_socket(int descriptor)
{
    must(recv(descriptor, &(char){0}, 1, 0) == 1);
}

/* Ends each of the main thread's waits in turn. */
static void *serve(void *argument)
{
    struct account *account = argument;
    const int descriptors[] = {ends[1], (int)account->history[0], ends[1]};

    prctl(PR_SET_NAME, "server");
    pthread_mutex_lock(&account->lock);
    stage = 1;
    await_stage(2);
    await_main();
    pthread_mutex_unlock(&account->lock);
    for (int i = 0; i < 3; i++) {
        await_stage(3 + i);
        await_main();
        feed(descriptors[i]);
    }
    await_stage(6);
    await_main();
    pthread_cond_signal(&work_ready);
    await_stage(7);
    await_main();
    return NULL;
}

static void *spin_until_told(void *unused)
{
    while (stage < 8)
        continue;
    return unused;
}

/* The timer expires on a CPU that runs another thread, which is not the waker for that. */
static APART void read_timer(void)
{
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    pthread_t bystander = start(spin_until_told, NULL);
    long ticks;

    must(!timerfd_settime(timer, 0, &(struct itimerspec){{0, 20 * MS}, {0, 20 * MS}}, NULL));
    for (int i = 0; i < 5; i++)
        must(read(timer, &ticks, sizeof(ticks)) == sizeof(ticks));
    close(timer);
    stage = 8;
    pthread_join(bystander, NULL);
}

static APART void reap(void)
{
    pid_t parent = getpid(), child = fork();

    if (!child) {
        await_block(parent, parent);
        _exit(0);
    }
    must(waitpid(child, NULL, 0) == child);
}

static void every_reason(void)
{
    struct account *account = open_account();
    int pair[2];

    must(!pipe(ends) && !socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
    account->history[0] = pair[1];

    pthread_t server = start(serve, account);
    await_stage(1);
    stage = 2;
    pthread_mutex_lock(&account->lock);
    stage = 3;
    read_pipe();
    stage = 4;
    read_socket(pair[0]);
    stage = 5;
    must(poll(&(struct pollfd){.fd = ends[0], .events = POLLIN}, 1, -1) == 1);
    stage = 6;
    pthread_cond_wait(&work_ready, &account->lock);
    stage = 7;
    pthread_join(server, NULL);
    read_timer();
    reap();
    must(!access("/usr/include/stdio.h", R_OK));
    free(account);
}

static atomic_int locker_ids[2];

static void *lock_both(void *is_second)
{
    prctl(PR_SET_NAME, is_second ? "second" : "first");
    pthread_mutex_lock(is_second ? &other_lock : &table_lock);
    stage++;
    await_stage(2);
    locker_ids[is_second != NULL] = gettid();
    pthread_mutex_lock(is_second ? &table_lock : &other_lock);
    return NULL;
}

static void deadlock(void)
{
    start(lock_both, NULL);
    start(lock_both, &stage);
    for (int i = 0; i < 2; i++) {
        while (!locker_ids[i])
            sched_yield();
        await_block(getpid(), locker_ids[i]);
    }
    nap(250);
}

static void *sleep_for_ever(void *unused)
{
    prctl(PR_SET_NAME, "sleeper");
    locker_ids[0] = gettid();
    pause();
    return unused;
}

static void gated(void)
{
    start(sleep_for_ever, NULL);
    while (!locker_ids[0])
        sched_yield();
    await_block(getpid(), locker_ids[0]);
    nap(100);

    long before = now();
    prctl(PR_TASK_PERF_EVENTS_ENABLE);
    nap(50);
    prctl(PR_TASK_PERF_EVENTS_DISABLE);
    printf("waits gate %ld\n", now() - before);
    nap(100);
}

static void *spin_a_while(void *unused)
{
    await_stage(1);
    spin(400);
    return unused;
}

static void crowd(void)
{
    pthread_t threads[3];

    for (int i = 0; i < 3; i++)
        threads[i] = start(spin_a_while, NULL);
    stage = 1;
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}

static APART void touch_pages(volatile char *memory)
{
    for (long i = 0; i < 300; i++)
        memory[i * PAGE] = 1;
}

static APART void ask_for_parent(void)
{
    for (int i = 0; i < 500; i++)
        syscall(SYS_getppid);
}

static APART void give_way(void)
{
    for (int i = 0; i < 40; i++)
        sched_yield();
}

static void *yield_until_told(void *unused)
{
    await_stage(1);
    return unused;
}

static void software_events(void)
{
    pthread_t other = start(yield_until_told, NULL);

    give_way();
    stage = 1;
    pthread_join(other, NULL);
    touch_pages(mmap(NULL, 300 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    ask_for_parent();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        {"sleep_and_lock", sleep_and_lock},
        {"every_reason", every_reason},
        {"deadlock", deadlock},
        {"gated", gated},
        {"crowd", crowd},
        {"software_events", software_events},
    };

    for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(*scenes); i++) {
        if (!strcmp(argv[1], scenes[i].name)) {
            scenes[i].play();
            return 0;
        }
    }
    return 2;
}
