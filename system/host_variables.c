#include "system/host_variables.h"

#include <string.h>

#include "system/job.h"
#include "system/os.h"

static const char *const of_host[] = {
    "HOSTNAME=",      "HOST=",       "HOSTTYPE=",
    "MACHTYPE=",      "OSTYPE=",     "USER=",
    "LOGNAME=",       "MAIL=",       "SSH_AUTH_SOCK=",
    "SSH_AGENT_PID=", "SSH_CLIENT=", "SSH_CONNECTION=",
    "SSH_TTY=",       "DISPLAY=",    "WAYLAND_DISPLAY=",
    "XAUTHORITY=",    "KRB5CCNAME=", "XDG_RUNTIME_DIR=",
    "XDG_SESSION_",   "DBUS_",       "TMUX=",
    "TMUX_PANE=",     "STY=",        "HPROXY_NODE=",
};

static const char *const of_process[] = {
    "_=",
    "HPROXY_PARENT=",
    "HPROXY_RANK=",
    "HPROXY_SIZE=",
    "HPROXY_LOCAL_",
    "HPROXY_OOB=",
    "HPROXY_HOST_",
    "PMI_FD=",
    "PMI_PORT=",
    "PMI_ID=",
    "PMI_RANK=",
    "PMI_SIZE=",
    "PMI_SPAWNED=",
    "PMI_HOSTNAME=",
    "PMI_JOBID=",
    "PMIX_NAMESPACE=",
    "PMIX_RANK=",
    "PMIX_SERVER_",
    "MPI_LOCALNRANKS=",
    "MPI_LOCALRANKID=",
    "OMPI_COMM_WORLD_",
    "OMPI_MCA_ess",
    "MPIR_CVAR_PMI_VERSION=",
    "I_MPI_PMI_LIBRARY=", /* Sites set it for srun. Intel MPI would speak that protocol to us. */
};

static bool begins_with_any(const char *variable, const char *const *beginnings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (*variable == *beginnings[i] && hp_after(variable, beginnings[i]))
            return true;
    return false;
}

enum hp_reach hp_variable_reach(const char *variable, bool in_job)
{
    if (begins_with_any(variable, of_process, HP_COUNT(of_process)) ||
        (in_job && hp_job_variable_is_per_task(variable)))
        return HP_TRUE_OF_PROCESS;
    if (begins_with_any(variable, of_host, HP_COUNT(of_host)) ||
        (in_job && hp_job_variable_is_per_node(variable)))
        return HP_TRUE_OF_HOST;
    return HP_TRUE_EVERYWHERE;
}

bool hp_variable_is_among(const char *variable, const struct hp_strings *variables)
{
    for (size_t i = 0; i < variables->count; i++)
        if (strncmp(variables->at[i], variable, strcspn(variable, "=") + 1) == 0)
            return true;
    return false;
}
