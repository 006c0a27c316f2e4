/* A console behind a socket. Each connects, or fails with a message. */
#pragma once

/* HOST:PORT, with an IPv6 address in brackets. */
int socket_open_tcp(const char *address);

int socket_open_local(const char *path);
