/* The ways between hosts: hproxy's own link, and those that an MPI will try. */
#include <stdlib.h>
#include <string.h>

#include "proxy/doctor/check.h"

#define USE_ANOTHER_NAME "or give mpirun -iface and the cluster's interface"

static struct hp_finding judge_ports(const struct hp_patient *patient)
{
    const Hp__Status__Host *link = patient->link;

    if (!link || strcmp(link->transport, "none") == 0)
        return HP_NO_FINDING;
    if (strcmp(link->transport, "ssh") != 0 || !hp_link_falls_short(patient, HP_TCP))
        return hp_ok("its link runs over %s", link->transport);
    return hp_warning(
        "have a range of ports opened and set port-range to it, or check the interface setting; "
        "an MPI needs open ports too",
        "its agent's ports cannot be reached, so the link runs over the slower SSH channel");
}

/* Many a login node has no adapter, and then the links to its children cannot do better. */
static struct hp_finding judge_rdma(const struct hp_patient *patient)
{
    const Hp__Status__Host *link = patient->link;

    if (!hp_link_falls_short(patient, HP_RDMA) || !link->has_rdma)
        return HP_NO_FINDING;
    if (strstr(link->no_rdma, HP_NO_RDMA_DEVICE))
        return hp_ok("not used: %s", link->no_rdma);
    return hp_warning(
        "the manual's page on RDMA has the cure for each reason; set transport = tcp,ssh to do without",
        "it has a device, but its link does not use it: %s",
        *link->no_rdma ? link->no_rdma : "the first try has not ended");
}

/* Returns the interface on which the host has that address, or NULL. */
static const char *interface_with(const struct hp_patient *patient, const char *address)
{
    const struct hp_strings *facts = &patient->probe.facts;

    for (size_t i = 0; i < facts->count; i++) {
        const char *own = hp_after(facts->at[i], "address="), *rest = own ? hp_after(own, address) : NULL;
        if (rest && *rest == ' ')
            return rest + 1;
    }
    return NULL;
}

static struct hp_finding judge_connection(const struct hp_patient *patient, const char *name,
                                          const char *address, const char *interface)
{
    const char *failure = hp_fact(&patient->probe, "callback-error");

    if (hp_fact(&patient->probe, "callback-connects"))
        return hp_ok("reaches %s at %s", name, address);
    if (!failure)
        return hp_ok("%s resolves to %s; no connection could be tried", name, address);
    if (hp_after(address, "169.254.") || hp_matches_any("docker*,podman*,virbr*,cni*,br-*", interface))
        return hp_fault("map the name to this host's address on the cluster's network, " USE_ANOTHER_NAME,
                        "%s resolves to %s, %s (%s), which it cannot reach: %s", name, address,
                        hp_after(address, "169.254.") ? "a link-local address" : "a bridge for containers",
                        interface, failure);
    return hp_fault(
        "open this host's firewall to the nodes; if it has a range of open ports, set port-range, and "
        "give the same to the MPI",
        "cannot connect to %s at %s: %s", name, address, failure);
}

/* Hydra's proxies connect to the name of mpirun's host. hproxy itself needs no call back. */
static struct hp_finding judge_callback(const struct hp_patient *patient)
{
    static const char fix[] =
        "map the name to this host's address in DNS or that host's /etc/hosts, " USE_ANOTHER_NAME;
    const struct hp_home_base *here = &patient->exam->here;
    const char *name = here->name, *address = hp_told(patient, "callback");
    const char *interface = hp_home_base_interface(here, address), *there = interface_with(patient, address);

    if (hp_is_this_machine(patient))
        return HP_NO_FINDING;
    if (!*address)
        return hp_fault(fix, "cannot resolve %s, so an MPI's call back will fail", name);
    if (hp_after(address, "127.") || strcmp(address, "::1") == 0)
        return hp_fault(fix, "%s resolves to %s, a loopback address, so an MPI's call back will fail", name,
                        address);
    if (there)
        return hp_fault(fix,
                        "%s resolves to %s, which is that host's own %s, so an MPI's call back will fail",
                        name, address, there);
    if (!interface)
        return hp_fault(fix, "%s resolves to %s, which is no address of this host", name, address);
    return judge_connection(patient, name, address, interface);
}

/* Open MPI offers its peers every address that it has, and hangs on one that leads elsewhere. */
static struct hp_finding judge_addresses(const struct hp_patient *patient)
{
    const struct hp_exam *exam = patient->exam;
    const struct hp_strings *facts = &patient->probe.facts;
    struct hp_finding finding = HP_NO_FINDING;

    for (size_t i = 0; i < facts->count && !finding.answer; i++) {
        const char *entry = hp_after(facts->at[i], "address="), *space = entry ? strchr(entry, ' ') : NULL;
        if (!space)
            continue;
        char *address = hp_strndup(entry, (size_t)(space - entry));
        if (hp_census_count(&exam->census, "address", entry) > 1 ||
            (hp_home_base_interface(&exam->here, address) && !hp_is_this_machine(patient)))
            finding =
                hp_warning("name the cluster's interface to the MPI: --mca btl_tcp_if_include and "
                           "oob_tcp_if_include for Open MPI, FI_TCP_IFACE or UCX_NET_DEVICES for others",
                           "%s has %s, as other hosts do, and an MPI may choose it", space + 1, address);
        free(address);
    }
    return finding.answer ? finding : hp_ok("shares none with another host");
}

static struct hp_finding judge_fabric(const struct hp_patient *patient)
{
    static const enum hp_level levels[] = {
        [HP_FABRIC_SOUND] = HP_OK, [HP_FABRIC_DOUBTFUL] = HP_WARNING, [HP_FABRIC_BROKEN] = HP_FAULT
    };
    const struct hp_fabric_review *review = &patient->fabric;

    if (review->answer)
        return hp_finding(levels[review->verdict], review->fix, "%s", review->answer);
    return hp_fact(&patient->probe, "rdma-device") ? HP_NO_FINDING : hp_ok("no RDMA device");
}

const struct hp_check hp_network_checks[] = {
    { "ports", NULL, judge_ports, HP_NO_UNIT },
    { "rdma", NULL, judge_rdma, HP_NO_UNIT },
    { "callback", "callback", judge_callback, HP_NO_UNIT },
    { "addresses", "address", judge_addresses, HP_NO_UNIT },
    { "fabric", "machine", judge_fabric, HP_NO_UNIT },
    { 0 },
};
