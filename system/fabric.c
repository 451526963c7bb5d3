/* The files are those of the kernel's Documentation/ABI/stable/sysfs-class-infiniband. */
#include "system/fabric.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <dirent.h>
#include <ifaddrs.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/frame.h"
#include "system/os.h"

const char *const hp_traffic_names[] = { "sent_bytes", "received_bytes", "sent_packets", "received_packets" };

struct source {
    const char *file;
    const char *name; /* NULL for the file's own. */
    uint64_t most;    /* InfiniBand's counters stop there, and do not wrap. 0 for no limit. */
    uint64_t unit;    /* 0 for 1. */
};

/* The first that exists gives a name its value. InfiniBand's come first, then EFA's and Soft-RoCE's. */
static const struct source traffic_sources[] = {
    { "counters/port_xmit_data", "sent_bytes", UINT32_MAX, 4 },
    { "counters/port_rcv_data", "received_bytes", UINT32_MAX, 4 },
    { "counters/port_xmit_packets", "sent_packets", UINT32_MAX, 1 },
    { "counters/port_rcv_packets", "received_packets", UINT32_MAX, 1 },
    { .file = "hw_counters/tx_bytes", .name = "sent_bytes" },
    { .file = "hw_counters/rx_bytes", .name = "received_bytes" },
    { .file = "hw_counters/tx_pkts", .name = "sent_packets" },
    { .file = "hw_counters/rx_pkts", .name = "received_packets" },
    { .file = "hw_counters/sent_pkts", .name = "sent_packets" },
    { .file = "hw_counters/rcvd_pkts", .name = "received_packets" },
};

/* Faults of the cable or the network. Those that a program causes, such as a late receive, are left out. */
static const struct source error_sources[] = {
    { .file = "counters/symbol_error", .most = UINT16_MAX },
    { .file = "counters/link_error_recovery", .most = UINT8_MAX },
    { .file = "counters/link_downed", .most = UINT8_MAX },
    { .file = "counters/port_rcv_errors", .most = UINT16_MAX },
    { .file = "counters/port_rcv_remote_physical_errors", .most = UINT16_MAX },
    { .file = "counters/port_rcv_switch_relay_errors", .most = UINT16_MAX },
    { .file = "counters/port_rcv_constraint_errors", .most = UINT8_MAX },
    { .file = "counters/port_xmit_constraint_errors", .most = UINT8_MAX },
    { .file = "counters/port_xmit_discards", .most = UINT16_MAX },
    { .file = "counters/local_link_integrity_errors", .most = 15 },
    { .file = "counters/excessive_buffer_overrun_errors", .most = 15 },
    { .file = "counters/VL15_dropped", .most = UINT16_MAX },
    /* mlx5 */
    { .file = "hw_counters/out_of_sequence" },
    { .file = "hw_counters/packet_seq_err" },
    { .file = "hw_counters/implied_nak_seq_err" },
    { .file = "hw_counters/local_ack_timeout_err" },
    /* EFA */
    { .file = "hw_counters/rx_drops" },
    /* Soft-RoCE */
    { .file = "hw_counters/link_downed" },
    { .file = "hw_counters/out_of_seq_request" },
    { .file = "hw_counters/rcvd_seq_err" },
    { .file = "hw_counters/completer_retry_err" },
    { .file = "hw_counters/retry_exceeded_err" },
    { .file = "hw_counters/send_err" },
};

struct reading {
    const char *sysfs;
    struct ifaddrs *interfaces;
    char folder[PATH_MAX]; /* The port's. */
    struct hp_buffer file;
};

/* A file's first line, valid until the next is read. Empty if it cannot be read. */
static char *read_line(struct reading *reading, const char *folder, const char *name)
{
    hp_buffer_drop(&reading->file, reading->file.length);
    hp_read_file(&reading->file, "%s/%s", folder, name);
    char *line = hp_buffer_text(&reading->file);
    line[strcspn(line, "\n")] = '\0';
    return hp_make_printable(line);
}

static char *attribute(struct reading *reading, const char *name)
{
    return read_line(reading, reading->folder, name);
}

static char *table_entry(struct reading *reading, const char *table, uint32_t index)
{
    char name[48];

    snprintf(name, sizeof name, "%s/%u", table, index);
    return attribute(reading, name);
}

/* "4: ACTIVE" becomes "active". */
static char *read_state(struct reading *reading, const char *name)
{
    const char *space = strchr(attribute(reading, name), ' ');
    char *state = hp_strdup(space ? space + 1 : "unknown");

    for (char *at = state; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return state;
}

/* "2.5 Gb/sec (1X SDR)". A port that is down claims a rate too. */
static void read_rate(struct reading *reading, Hp__Fabric__Port *port)
{
    char *rest = attribute(reading, "rate");
    double gigabits = strtod(rest, &rest);
    const char *lanes = hp_after(rest, " Gb/sec (");

    if (!lanes || !(gigabits > 0 && gigabits < 1e6) || !hp_port_is_active(port))
        return;
    port->rate = (uint32_t)(gigabits * 1000);
    port->lanes = hp_strndup(lanes, strcspn(lanes, ")"));
}

static char *address_text(int family, const void *address)
{
    char text[INET6_ADDRSTRLEN];

    return hp_strdup(inet_ntop(family, address, text, sizeof text));
}

enum gid_merit { NO_GID, PLAIN_GID, IPV6_GID, IPV4_GID };

/* In RoCE v2, which routers pass on, a GID is one of the interface's IP addresses. */
static enum gid_merit judge_gid(struct reading *reading, uint32_t index, const struct in6_addr *gid)
{
    if (IN6_IS_ADDR_UNSPECIFIED(gid))
        return NO_GID;
    if (IN6_IS_ADDR_LINKLOCAL(gid) || strcmp(table_entry(reading, "gid_attrs/types", index), "RoCE v2") != 0)
        return PLAIN_GID;
    return IN6_IS_ADDR_V4MAPPED(gid) ? IPV4_GID : IPV6_GID;
}

static void read_gid(struct reading *reading, Hp__Fabric__Port *port, struct in6_addr *chosen)
{
    enum gid_merit best = NO_GID, enough = strcmp(port->link_layer, "Ethernet") == 0 ? IPV4_GID : PLAIN_GID;
    struct in6_addr gid;

    for (uint32_t i = 0; best < enough && inet_pton(AF_INET6, table_entry(reading, "gids", i), &gid) == 1;
         i++) {
        enum gid_merit merit = judge_gid(reading, i, &gid);
        if (merit <= best)
            continue;
        best = merit;
        *chosen = gid;
        port->gid_index = i;
    }
    if (best == NO_GID)
        return;
    port->gid = address_text(AF_INET6, chosen);
    if (best > PLAIN_GID)
        port->address = best == IPV4_GID ? address_text(AF_INET, &chosen->s6_addr[12]) : hp_strdup(port->gid);
    port->interface = hp_strdup(table_entry(reading, "gid_attrs/ndevs", port->gid_index));
}

/* For a GID that names no interface. The 20-byte hardware address of an IPoIB interface ends in its port's
 * GUID, as a GID does; and an iWARP port's GID is its interface's 6-byte address, followed by zeros. */
static bool is_interface_of(struct reading *reading, const char *interface, const struct in6_addr *gid)
{
    static const char zeros[10];
    char folder[PATH_MAX], bytes[16 * 3 + 1];

    for (size_t i = 0; i < 16; i++)
        snprintf(bytes + 3 * i, 4, ":%02x", gid->s6_addr[i]);
    /* A further address may have a label, such as ib0:1. */
    snprintf(folder, sizeof folder, "%s/class/net/%.*s", reading->sysfs, (int)strcspn(interface, ":"),
             interface);
    const char *hardware = read_line(reading, folder, "address");
    if (memcmp(&gid->s6_addr[6], zeros, sizeof zeros) == 0)
        return strlen(hardware) == 6 * 3 - 1 && hp_after(&bytes[1], hardware);
    return strlen(hardware) == 20 * 3 - 1 && strcmp(hardware + 12 * 3 - 1, &bytes[8 * 3]) == 0;
}

/* NULL if it is of another family, or link-local. */
static const void *routable_address(const struct sockaddr *address, int family)
{
    const struct sockaddr_in *v4 = (const void *)address;
    const struct sockaddr_in6 *v6 = (const void *)address;

    if (!address || address->sa_family != family)
        return NULL;
    if (family == AF_INET)
        return &v4->sin_addr;
    return IN6_IS_ADDR_LINKLOCAL(&v6->sin6_addr) ? NULL : &v6->sin6_addr;
}

static void find_address(struct reading *reading, Hp__Fabric__Port *port, const struct in6_addr *gid,
                         int family)
{
    for (const struct ifaddrs *each = reading->interfaces; each && !*port->address; each = each->ifa_next) {
        const void *address = routable_address(each->ifa_addr, family);
        if (!address || !(*port->interface ? strcmp(each->ifa_name, port->interface) == 0
                                           : is_interface_of(reading, each->ifa_name, gid)))
            continue;
        port->address = address_text(family, address);
        free(port->interface);
        port->interface = hp_strdup(each->ifa_name);
    }
}

static Hp__Fabric__Counter *find_counter(Hp__Fabric__Counter **counters, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(counters[i]->name, name) == 0)
            return counters[i];
    return NULL;
}

/* A counter that the adapter does not keep is missing, or reads "N/A (no PMA)". */
static size_t read_counters(struct reading *reading, const struct source *sources, size_t source_count,
                            Hp__Fabric__Counter ***counters)
{
    size_t count = 0;

    *counters = hp_alloc(source_count * sizeof(Hp__Fabric__Counter *));
    for (const struct source *source = sources; source < sources + source_count; source++) {
        const char *name = source->name ? source->name : strchr(source->file, '/') + 1;
        const char *text = find_counter(*counters, count, name) ? "" : attribute(reading, source->file);
        if (!isdigit((unsigned char)*text))
            continue;
        uint64_t value = strtoull(text, NULL, 10);
        Hp__Fabric__Counter *counter = (*counters)[count++] = hp_alloc(sizeof *counter);
        hp__fabric__counter__init(counter);
        counter->name = hp_strdup(name);
        counter->value = value * HP_MAX(source->unit, 1);
        counter->stuck = source->most > 0 && value == source->most;
    }
    return count;
}

static Hp__Fabric__Port *read_port(struct reading *reading, const char *device, const char *number)
{
    Hp__Fabric__Port *port = hp_alloc(sizeof *port);
    struct in6_addr gid = IN6ADDR_ANY_INIT;

    snprintf(reading->folder, sizeof reading->folder, "%s/class/infiniband/%s/ports/%s", reading->sysfs,
             device, number);
    hp__fabric__port__init(port);
    port->device = hp_make_printable(hp_strdup(device));
    port->number = (uint32_t)strtoul(number, NULL, 10);
    port->state = read_state(reading, "state");
    port->physical_state = read_state(reading, "phys_state");
    port->link_layer = hp_strdup(attribute(reading, "link_layer"));
    read_rate(reading, port);

    const char *numa_node = attribute(reading, "../../device/numa_node");
    port->numa_node = *numa_node ? (int32_t)strtol(numa_node, NULL, 10) : -1;
    unsigned long lid = strtoul(attribute(reading, "lid"), NULL, 16);
    port->lid = lid == 0xffff ? 0 : (uint32_t)lid; /* As until a subnet manager gives it one. */

    read_gid(reading, port, &gid);
    if (*port->gid) {
        find_address(reading, port, &gid, AF_INET);
        find_address(reading, port, &gid, AF_INET6);
    }
    return port;
}

static bool is_of_another_node(const Hp__Fabric__Port *port)
{
    const char *node = getenv("HPROXY_NODE");
    struct in6_addr address;

    return node && (inet_pton(AF_INET, node, &address) == 1 || inet_pton(AF_INET6, node, &address) == 1) &&
           strcmp(node, port->address) != 0;
}

static void add_port(Hp__Fabric *fabric, struct reading *reading, Hp__Fabric__Port *port, unsigned counters)
{
    if (is_of_another_node(port)) {
        hp_message_free(port);
        return;
    }
    if (counters & HP_FABRIC_TRAFFIC)
        port->n_traffic = read_counters(reading, traffic_sources, HP_COUNT(traffic_sources), &port->traffic);
    if (counters & HP_FABRIC_ERRORS)
        port->n_errors = read_counters(reading, error_sources, HP_COUNT(error_sources), &port->errors);
    fabric->ports = hp_grow(fabric->ports, fabric->n_ports, sizeof(Hp__Fabric__Port *));
    fabric->ports[fabric->n_ports++] = port;
}

/* With mlx5_2 before mlx5_10. Frees `path`. */
static struct hp_strings list_folder(char *path)
{
    struct hp_strings names = { 0 };
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, NULL, versionsort);

    for (int i = 0; i < count; i++) {
        if (*entries[i]->d_name != '.')
            hp_strings_add(&names, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    free(path);
    return names;
}

Hp__Fabric *hp_fabric_read(const char *sysfs, unsigned counters)
{
    Hp__Fabric *fabric = hp_alloc(sizeof *fabric);
    struct reading reading = { .sysfs = sysfs };
    struct hp_strings devices = list_folder(hp_format("%s/class/infiniband", sysfs));

    hp__fabric__init(fabric);
    fabric->time = hp_clock();
    if (devices.count > 0 && getifaddrs(&reading.interfaces) < 0)
        reading.interfaces = NULL;
    for (size_t i = 0; i < devices.count; i++) {
        struct hp_strings numbers =
            list_folder(hp_format("%s/class/infiniband/%s/ports", sysfs, devices.at[i]));
        for (size_t j = 0; j < numbers.count; j++)
            add_port(fabric, &reading, read_port(&reading, devices.at[i], numbers.at[j]), counters);
        hp_strings_free(&numbers);
    }
    freeifaddrs(reading.interfaces);
    hp_buffer_free(&reading.file);
    hp_strings_free(&devices);
    return fabric;
}

/* A counter that has fallen was reset, and has risen from zero since. */
static void compare_counters(Hp__Fabric__Counter **counters, size_t count, Hp__Fabric__Counter **earlier,
                             size_t earlier_count)
{
    for (size_t i = 0; i < count; i++) {
        const Hp__Fabric__Counter *then = find_counter(earlier, earlier_count, counters[i]->name);
        if (then)
            counters[i]->rise = counters[i]->value - (counters[i]->value < then->value ? 0 : then->value);
    }
}

void hp_fabric_compare(Hp__Fabric *fabric, const Hp__Fabric *earlier)
{
    for (size_t i = 0; i < fabric->n_ports; i++) {
        Hp__Fabric__Port *port = fabric->ports[i];
        for (size_t j = 0; j < earlier->n_ports; j++) {
            const Hp__Fabric__Port *then = earlier->ports[j];
            if (then->number != port->number || strcmp(then->device, port->device) != 0)
                continue;
            port->period = fabric->time - earlier->time;
            compare_counters(port->traffic, port->n_traffic, then->traffic, then->n_traffic);
            compare_counters(port->errors, port->n_errors, then->errors, then->n_errors);
        }
    }
}

bool hp_fabric_is_active(const Hp__Fabric *fabric)
{
    for (size_t i = 0; i < fabric->n_ports; i++)
        if (hp_port_is_active(fabric->ports[i]))
            return true;
    return false;
}

bool hp_port_is_active(const Hp__Fabric__Port *port)
{
    return strcmp(port->state, "active") == 0;
}

char *hp_port_name(const Hp__Fabric__Port *port)
{
    return hp_format("%s/%u", port->device, port->number);
}

const Hp__Fabric__Counter *hp_port_traffic(const Hp__Fabric__Port *port, const char *name)
{
    return find_counter(port->traffic, port->n_traffic, name);
}
