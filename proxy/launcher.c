#include "proxy/launcher.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "system/os.h"

static bool mentions(const struct hp_strings *words, const char *text)
{
    for (size_t i = 0; i < words->count; i++)
        if (strstr(words->at[i], text))
            return true;
    return false;
}

enum hp_launcher hp_launcher_of(const struct hp_strings *words)
{
    if (mentions(words, "pmi_proxy") && hp_strings_contain(words, "--proxy-id"))
        return HP_HYDRA;
    if ((mentions(words, "orted") || mentions(words, "prted")) && hp_strings_contain(words, "ess"))
        return HP_OPEN_MPI;
    return HP_NO_LAUNCHER;
}

/* Intel tells its proxies; MPICH has it only in its own arguments. */
static bool clean_up_is_off(const struct hp_strings *words, pid_t hydra)
{
    static const char flag[] = "-disable-auto-cleanup";
    struct hp_buffer arguments = { 0 };

    hp_read_file(&arguments, "/proc/%d/cmdline", hydra);
    const char *text = hp_buffer_text(&arguments);
    bool off = memmem(text, arguments.length, flag, sizeof flag) != NULL;
    hp_buffer_free(&arguments);
    for (size_t i = 1; i < words->count; i++)
        off |= strcmp(words->at[i - 1], "--auto-cleanup") == 0 && strcmp(words->at[i], "0") == 0;
    return off;
}

void hp_launcher_end_hydra(const struct hp_strings *words)
{
    pid_t parent = getppid();
    char *program = hp_program_path(parent);
    bool is_hydra = hp_matches_any("mpiexec.hydra,hydra_bstrap_proxy,hydra_pmi_proxy", basename(program));

    if (is_hydra && hp_launcher_of(words) == HP_HYDRA && !clean_up_is_off(words, parent))
        kill(parent, SIGHUP); /* The one signal on which every Hydra ends at once, and not with status 0. */
    free(program);
}
