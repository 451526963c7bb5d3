/* The simulated cluster: its clock, chance, hosts and agents. One process plays one schedule. */
#pragma once

#include "protocol/base/list.h"
#include "protocol/base/text.h"
#include "protocol/node.h"

enum firewall { OPEN_PORTS, DROPS_ALL_BUT_SSH, REJECTS_ALL_BUT_SSH };

struct host {
    size_t index;
    char name[24];
    hp_time clock_offset;
    enum firewall firewall;
    bool shares_home, has_rdma;
    struct hp_list agents; /* Those alive. */
};

struct agent {
    struct host *host;
    struct hp_entry entry;
    struct hp_node *node; /* NULL once it has ended. */
    uint32_t pid;
    bool is_logins; /* A login has started it, and not a caller on its host. */
    struct hp_timer tick;
    hp_time frozen_until;
    bool is_ending; /* Its sockets are being closed, and its watchdog then speaks. */
    struct hp_list sockets;
};

/* Work for an agent's loop. It waits while the agent is frozen. */
struct task {
    struct hp_timer timer;
    struct agent *agent; /* NULL for work outside any agent. */
    void (*run)(void *item);
    void *item;
};

struct world {
    struct hp_timers timers;
    uint64_t chance;
    bool verbose;

    struct host *hosts;
    size_t host_count, agents_alive, logins;
    struct hp_strings settings; /* Of every call. */
    hp_time lost_after;         /* 0 if it is not set. */
    hp_time isolated_after, login_lifetime;
    unsigned changed_percent; /* Of checks and renewals that find a change. */
    unsigned busy_percent;    /* Of logins that sshd drops. */
    bool only_first_logs_in;  /* The other hosts have no credentials. */
    bool splits_reads;
    hp_time latency; /* Between any two hosts; 0 leaves it to chance. */

    bool counts_cpu;
    hp_time first_host_cpu;
};
extern struct world world;

static inline hp_time now(void)
{
    return world.timers.now;
}

/* world.c */
uint64_t random_bits(void);
size_t random_below(size_t limit);
hp_time random_time(hp_time least, hp_time most);
bool one_in(size_t cases);
struct hp_timer timer_for(void (*callback)(void *item), void *item);
HP_PRINTF(1) void narrate(const char *format, ...);
HP_PRINTF(1) _Noreturn void violation(const char *format, ...);

/* agent.c */
struct agent *agent_new(struct host *host, bool is_logins);
struct agent *origin_on(struct host *host); /* The one that callers find there, started if need be. */
struct agent *agent_with_pid(const struct host *host, uint32_t pid);
void agent_retire(struct agent *agent, bool force);
void agent_end(struct agent *agent);
void task_init(struct task *task, struct agent *agent, void (*run)(void *item), void *item);
