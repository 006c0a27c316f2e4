/* System V's and POSIX's shared memory, semaphores and messages. */

#include <fcntl.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

#include "tests/workloads/between.h"

static int id;
static char name[32];

struct letter {
    long type;
    char text[8];
};

static void write_to_segment(void)
{
    struct shmid_ds status;

    snprintf(shmat(id, NULL, 0), 32, "from the child");
    SHOW(shmctl(id, IPC_STAT, &status) ?: status.shm_nattch);
}

static void segments(void)
{
    struct shmid_ds status = {0};

    id = shmget(IPC_PRIVATE, 5000, 0600);

    char *memory = shmat(id, NULL, SHM_RDONLY);
    in_child(write_to_segment);
    puts(memory);
    SHOW(shmat(id, memory, 0));
    SHOW(shmctl(id, IPC_RMID, NULL) || shmctl(id, IPC_STAT, &status));
    printf("%zu bytes, %lu users, mode %o\n", status.shm_segsz, status.shm_nattch,
           status.shm_perm.mode);
    SHOW(shmdt(memory + 4096));
    SHOW(shmdt(memory));
    SHOW(shmctl(id, IPC_STAT, &status));
    SHOW(shmget(IPC_PRIVATE, 0, 0600));
}

static int change(unsigned short index, short amount, short flags)
{
    return semop(id, &(struct sembuf){index, amount, flags}, 1);
}

static void take_for_life(void)
{
    SHOW(change(0, -2, SEM_UNDO) ?: semctl(id, 0, GETVAL));
}

static void await_zero(void)
{
    SHOW(change(0, 0, 0));
    SHOW(change(1, -9, 0));
}

static void semaphores(void)
{
    id = semget(IPC_PRIVATE, 2, 0600);
    SHOW(semctl(id, 0, SETALL, (unsigned short[]){3, 1}));
    SHOW(semop(id, (struct sembuf[]){{0, -1, 0}, {1, -2, IPC_NOWAIT}}, 2));
    SHOW(semtimedop(id, &(struct sembuf){1, -2, 0}, 1, &(struct timespec){0, 1000000}));
    SHOW(change(2, 1, 0));
    SHOW(change(0, 32767, 0));
    in_child(take_for_life);
    SHOW(semctl(id, 0, GETVAL));

    pid_t child = start_child(await_zero);
    while (!semctl(id, 0, GETZCNT))
        usleep(1000);
    change(0, -3, 0);
    change(0, 1, 0);
    while (!semctl(id, 1, GETNCNT))
        usleep(1000);
    semctl(id, 0, IPC_RMID);
    SHOW(status_of(child));
}

static void receive(long type, size_t room, int flags)
{
    struct letter letter = {0};

    SHOW(msgrcv(id, &letter, room, type, flags));
    printf("%ld %s\n", letter.type, letter.text);
}

static void send_letters(void)
{
    for (long type = 4; type; type--)
        msgsnd(id, &(struct letter){type, "letter"}, 7, 0);
}

static void queues(void)
{
    id = msgget(IPC_PRIVATE, 0600);

    pid_t child = start_child(send_letters);
    receive(1, 8, 0);
    receive(-3, 8, 0);
    receive(0, 2, 0);
    receive(4, 2, MSG_EXCEPT | MSG_NOERROR);
    receive(7, 8, IPC_NOWAIT);
    SHOW(msgctl(id, IPC_RMID, NULL) || status_of(child));
}

static char *map_by_name(void)
{
    int file = shm_open(name, O_RDWR | O_CREAT, 0600);

    ftruncate(file, 64);
    return mmap(NULL, 64, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
}

static void answer_by_name(void)
{
    snprintf(map_by_name(), 32, "by name");
    sem_post(sem_open(name, 0));
}

static void by_name(void)
{
    snprintf(name, sizeof(name), "/surface_ipc.%d", getpid());

    sem_t *done = sem_open(name, O_CREAT | O_EXCL, 0600, 0);
    start_child(answer_by_name);
    SHOW(sem_wait(done));
    puts(map_by_name());
    SHOW(sem_unlink(name) || shm_unlink(name));
}

int main(void)
{
    segments();
    semaphores();
    queues();
    by_name();
}
