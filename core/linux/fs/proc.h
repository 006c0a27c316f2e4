/* /proc. What is about a process is made when somebody looks, and goes with the process. */
#pragma once

#include "core/linux/process.h"

/* False if there is no memory. */
bool proc_create(void);

/* /proc/sys, at the first look into it. */
void proc_create_settings(void);

/* Removes a process's or a thread's directory, if it has one. */
void proc_forget(struct node **directory);

/* Whom a file is about. */
struct proc_subject {
    u32 id;
    const struct process *process;
    const struct task *task; /* that with the id, else the process's oldest; NULL for a zombie */
    struct space *space;
    bool is_of_thread; /* the file lies under task/ */
};

/* A file of text. Each open file has its own copy, made anew by a read from its start. */
struct proc_text {
    const char *name;
    void (*of_process)(struct content *text, const struct proc_subject *subject);
    void (*of_machine)(struct content *text);
};

/* Each ends with an empty one. */
extern const struct proc_text proc_machine_texts[], proc_process_texts[];
