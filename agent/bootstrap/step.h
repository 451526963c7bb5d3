/* Logins through Slurm. The first starts one step on all nodes of the job, which then serves every login
 * until this agent ends. Such a login has no channel: it only brings a greeting, and tells of its own end. */
#pragma once

#include "agent/bootstrap/home.h"

struct hp_step_login;

/* These are called from the loop, never from hp_step_log_in. Each may log out. */
struct hp_step_owner {
    /* The owner frees the greeting. `token` is this home's, or NULL. */
    void (*greeted)(void *item, Hp__Greeting *greeting, const struct hp_token *token);
    /* Before a greeting, this means that Slurm cannot serve the login. */
    void (*ended)(void *item, const char *why);
};

/* Borrows `order` until the logout. */
struct hp_step_login *hp_step_log_in(const Hp__Login *order, const struct hp_step_owner *owner, void *item);
void hp_step_log_out(struct hp_step_login *login); /* Accepts NULL. */
