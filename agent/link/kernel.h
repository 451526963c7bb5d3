/* Tells a peer that is only slow from one that is cut off: its kernel still acknowledges our heartbeats. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool hp_kernel_answers(int tcp_socket);

/* The same for the socket of an ssh or sshd, given as SSH_CONNECTION. One that cannot be found, behind a
 * jump host or NAT, counts as answering: the channel closes when that socket gives up. */
bool hp_kernel_answers_ssh(const char *ssh_connection, bool as_client);

/* A hash of the dialler's address and port, as this end sees them. NAT or a proxy makes the two ends differ.
 */
uint64_t hp_socket_source(int tcp_socket, bool as_client);

void hp_tune_socket(int tcp_socket);
