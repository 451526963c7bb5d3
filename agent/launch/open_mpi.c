/* Open MPI speaks only PMIx. Finding no server for that, it would run each rank as a job of its own. */
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

#include "agent/launch/private.h"
#include "system/os.h"

static const char soname[] = "libmpi.so.40"; /* Since release 3. */

/* These make MPI_Init fail, in releases 4 and 5, by whatever script or module it is reached. mpirun
 * overrules them, so a rank can still call that. */
void hp_open_mpi_forbid(struct hp_strings *variables)
{
    hp_strings_add(variables, "OMPI_MCA_ess_singleton_server=file:(hproxy launch cannot start Open MPI "
                              "programs; use mpirun)");
    hp_strings_add(variables, "PMIX_NAMESPACE=hproxy");
    hp_strings_add(variables, "MPIR_CVAR_PMI_VERSION=1"); /* MPICH 5 would not know which to believe. */
}

static bool read_item(int fd, void *item, size_t size, uint64_t table, size_t index)
{
    return pread(fd, item, size, (off_t)(table + index * size)) == (ssize_t)size;
}

static bool lists_soname(int fd, const ElfW(Shdr) * dynamic, const ElfW(Shdr) * names)
{
    char name[sizeof soname];
    ElfW(Dyn) entry;

    for (size_t i = 0; read_item(fd, &entry, sizeof entry, dynamic->sh_offset, i) && entry.d_tag != DT_NULL;
         i++)
        if (entry.d_tag == DT_NEEDED &&
            read_item(fd, name, sizeof name, names->sh_offset + entry.d_un.d_val, 0) &&
            memcmp(name, soname, sizeof soname) == 0)
            return true;
    return false;
}

bool hp_open_mpi_is_linked(const char *program)
{
    int fd = open(program, O_RDONLY | O_CLOEXEC);
    ElfW(Ehdr) head;
    ElfW(Shdr) section, names;
    bool linked = false;

    if (read_item(fd, &head, sizeof head, 0, 0) && memcmp(head.e_ident, ELFMAG, SELFMAG) == 0)
        for (size_t i = 0; i < head.e_shnum && read_item(fd, &section, sizeof section, head.e_shoff, i); i++)
            if (section.sh_type == SHT_DYNAMIC &&
                read_item(fd, &names, sizeof names, head.e_shoff, section.sh_link))
                linked = lists_soname(fd, &section, &names);
    hp_close(&fd);
    return linked;
}
