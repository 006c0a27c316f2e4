/* A terminal controls one session, and one group of that session is in its foreground. */
#pragma once

#include "core/linux/process.h"
#include "core/linux/tty/terminal.h"

/* The calling process's, or NULL. */
struct terminal *controlling_terminal(void);

/* The first session stands for the user's own, so the host's terminal is its only one. */
bool is_in_hosts_session(void);

/* Makes it that, if the caller leads a session that has none and the terminal is free. */
bool terminal_take_control(struct terminal *terminal);

/* At a hang-up, of which the session's leader and the foreground are told. */
void terminal_lose_session(struct terminal *terminal);

/* A session's leader takes the terminal with it. */
void terminal_process_ends(const struct process *process);

void terminal_signal_foreground(const struct terminal *terminal, int number);

/* 0 if the caller may go on. One in the background gets SIGTTIN or SIGTTOU, and an error. */
s64 terminal_check_foreground(const struct terminal *terminal, int number);

s64 job_control_ioctl(struct terminal *terminal, bool is_master, u32 request, u64 argument);
