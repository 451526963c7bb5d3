/* The reader of ports, on made-up trees in sysfs's layout. Their one real interface is lo. */
#include <stdio.h>

#include "protocol/frame.h"
#include "system/fabric.h"
#include "system/os.h"
#include "tests/unit/remove_tree.h"
#include "tests/unit/unit.h"

#define NO_GID "0000:0000:0000:0000:0000:0000:0000:0000"

static char sysfs[64];
static const char *folder; /* Below class/. */
static Hp__Fabric *fabric;

static void put(const char *name, const char *line)
{
    char *path = hp_format("%s/class/%s/%s", sysfs, folder, name);

    hp_make_parents(path, 0700);
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fprintf(file, "%s\n", line);
    fclose(file);
    free(path);
}

static void put_infiniband(const char *port)
{
    folder = port;
    put("state", "4: ACTIVE");
    put("phys_state", "5: LinkUp");
    put("rate", "100 Gb/sec (4X EDR)");
    put("link_layer", "InfiniBand");
    put("lid", "0x1a");
    put("gids/0", "fe80:0000:0000:0000:0002:c903:00a1:b2c3");
    put("gids/1", "fe80:0000:0000:0000:0000:0000:0000:0000");
}

static void put_gid(unsigned index, const char *gid, const char *type, const char *interface)
{
    const char *tables[] = { "gids", "gid_attrs/types", "gid_attrs/ndevs" },
               *lines[] = { gid, type, interface };
    char name[32];

    for (size_t i = 0; i < HP_COUNT(tables) && lines[i]; i++) {
        snprintf(name, sizeof name, "%s/%u", tables[i], index);
        put(name, lines[i]);
    }
}

static const Hp__Fabric__Port *read_first(void)
{
    Hp__Fabric *earlier = fabric;

    fabric = hp_fabric_read(sysfs, HP_FABRIC_TRAFFIC | HP_FABRIC_ERRORS);
    if (earlier)
        hp_fabric_compare(fabric, earlier);
    hp_message_free(earlier);
    return fabric->n_ports > 0 ? fabric->ports[0] : NULL;
}

static int make_tree(__attribute__((unused)) void **state)
{
    snprintf(sysfs, sizeof sysfs, "/tmp/hproxy-sysfs.XXXXXX");
    return !mkdtemp(sysfs);
}

static int remove_sysfs(__attribute__((unused)) void **state)
{
    hp_message_free(fabric);
    fabric = NULL;
    return remove_tree(sysfs);
}

TEST(a_host_without_rdma_has_no_ports)
{
    assert_null(read_first());
}

TEST(an_infiniband_port_has_the_address_of_its_ipoib_interface)
{
    put_infiniband("infiniband/mlx5_0/ports/1");
    put("../../device/numa_node", "1");
    folder = "net/lo";
    put("address", "00:00:10:87:fe:80:00:00:00:00:00:00:00:02:c9:03:00:a1:b2:c4");
    assert_string_equal(read_first()->address, "");

    put("address", "00:00:10:87:fe:80:00:00:00:00:00:00:00:02:c9:03:00:a1:b2:c3");
    const Hp__Fabric__Port *port = read_first();
    assert_string_equal(port->address, "127.0.0.1");
    assert_string_equal(port->interface, "lo");
    assert_string_equal(port->gid, "fe80::2:c903:a1:b2c3");
    assert_string_equal(port->state, "active");
    assert_string_equal(port->lanes, "4X EDR");
    assert_int_equal(port->rate, 100000);
    assert_int_equal(port->lid, 26);
    assert_int_equal(port->numa_node, 1);
}

TEST(an_iwarp_port_has_the_address_of_the_interface_in_its_gid)
{
    put_infiniband("infiniband/irdma0/ports/1");
    put("link_layer", "Ethernet");
    put_gid(0, "0200:c0a1:b2c3:0000:0000:0000:0000:0000", "IB/RoCE v1", NULL);
    put_gid(1, NO_GID, NULL, NULL);
    folder = "net/lo";
    put("address", "02:00:c0:a1:b2:c4");
    assert_string_equal(read_first()->address, "");

    put("address", "02:00:c0:a1:b2:c3");
    assert_string_equal(read_first()->address, "127.0.0.1");
}

TEST(a_port_that_is_down_has_no_rate_and_no_lid)
{
    put_infiniband("infiniband/mlx5_0/ports/1");
    put("rate", "2.5 Gb/sec (1X SDR)");
    assert_int_equal(read_first()->rate, 2500);

    put("state", "1: DOWN");
    put("phys_state", "2: Polling");
    put("lid", "0xffff");
    const Hp__Fabric__Port *port = read_first();
    assert_string_equal(port->physical_state, "polling");
    assert_int_equal(port->rate, 0);
    assert_int_equal(port->lid, 0);
    assert_int_equal(port->numa_node, -1);
}

TEST(roce_prefers_v2_and_ipv4_and_looks_past_gaps)
{
    put_infiniband("infiniband/mlx5_0/ports/1");
    put("link_layer", "Ethernet");
    put_gid(0, "fe80:0000:0000:0000:0202:c9ff:fea1:b2c3", "IB/RoCE v1", "ens99");
    put_gid(1, "fe80:0000:0000:0000:0202:c9ff:fea1:b2c3", "RoCE v2", "ens99");
    assert_string_equal(read_first()->address, "");

    put_gid(2, NO_GID, NULL, NULL);
    put_gid(3, "fd00:0000:0000:0000:0000:0000:0000:0007", "RoCE v2", "ens99");
    assert_string_equal(read_first()->address, "fd00::7");

    put_gid(4, "0000:0000:0000:0000:0000:ffff:c000:0207", "IB/RoCE v1", "ens99.5");
    put_gid(5, "0000:0000:0000:0000:0000:ffff:c000:0207", "RoCE v2", "ens99.5");
    const Hp__Fabric__Port *port = read_first();
    assert_int_equal(port->gid_index, 5);
    assert_string_equal(port->address, "192.0.2.7");
    assert_string_equal(port->interface, "ens99.5");
}

TEST(data_counts_in_words_and_a_missing_counter_is_not_zero)
{
    put_infiniband("infiniband/mlx5_0/ports/1");
    put("counters/port_xmit_data", "1000000000000");
    put("hw_counters/tx_bytes", "7");
    put("counters/port_rcv_data", "N/A (no PMA)");
    put("counters/port_xmit_packets", "0");
    put("counters/symbol_error", "65535");
    put("counters/link_downed", "3");
    put("counters/port_xmit_wait", "99");

    const Hp__Fabric__Port *port = read_first();
    assert_int_equal(hp_port_traffic(port, "sent_bytes")->value, 4000000000000);
    assert_int_equal(hp_port_traffic(port, "sent_packets")->value, 0);
    assert_null(hp_port_traffic(port, "received_bytes"));
    assert_null(hp_port_traffic(port, "received_packets"));
    assert_int_equal(port->n_errors, 2);
    assert_true(port->errors[0]->stuck);
    assert_false(port->errors[1]->stuck);
}

TEST(a_rise_survives_a_reset)
{
    put_infiniband("infiniband/mlx5_0/ports/1");
    put("counters/symbol_error", "10");
    assert_int_equal(read_first()->period, 0);
    put("counters/symbol_error", "17");
    assert_int_equal(read_first()->errors[0]->rise, 7);
    put("counters/symbol_error", "2");
    assert_int_equal(read_first()->errors[0]->rise, 2);
    assert_true(fabric->ports[0]->period > 0);
}

TEST(ports_come_in_the_order_of_their_numbers)
{
    put_infiniband("infiniband/mlx5_10/ports/1");
    put_infiniband("infiniband/mlx5_2/ports/2");
    put_infiniband("infiniband/mlx5_2/ports/1");
    assert_string_equal(read_first()->device, "mlx5_2");
    assert_int_equal(fabric->n_ports, 3);
    assert_int_equal(fabric->ports[1]->number, 2);
}

TEST(any_contents_read_as_a_port_of_printable_text)
{
    static const char *const files[] = { "state",
                                         "phys_state",
                                         "rate",
                                         "link_layer",
                                         "lid",
                                         "gids/0",
                                         "gids/1",
                                         "gid_attrs/ndevs/0",
                                         "gid_attrs/types/0",
                                         "counters/port_xmit_data" };
    static const char *const lines[] = {
        "",     " ",        "4: ACTIVE",        "4: \033[2J", "nan Gb/sec (",
        "-1",   "Ethernet", "1e99 Gb/sec (4X)", "5 Gb/sec (", "99999999999999999999999",
        NO_GID, "RoCE v2",  "::ffff:1.2.3.4",   "lo"
    };
    unsigned seed = 1;

    put_infiniband("infiniband/mlx5_0/ports/1");
    for (size_t round = 0; round < 300; round++) {
        put(files[random_below(&seed, HP_COUNT(files))], lines[random_below(&seed, HP_COUNT(lines))]);
        const Hp__Fabric__Port *port = read_first();
        assert_null(strchr(port->state, '\033'));
        assert_null(strchr(port->link_layer, '\033'));
        assert_true(port->rate == 0 || port->rate == 5000 || port->rate == 100000);
    }
}

#define IN_TREE(test) cmocka_unit_test_setup_teardown(test, make_tree, remove_sysfs)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_TREE(a_host_without_rdma_has_no_ports),
        IN_TREE(an_infiniband_port_has_the_address_of_its_ipoib_interface),
        IN_TREE(an_iwarp_port_has_the_address_of_the_interface_in_its_gid),
        IN_TREE(a_port_that_is_down_has_no_rate_and_no_lid),
        IN_TREE(roce_prefers_v2_and_ipv4_and_looks_past_gaps),
        IN_TREE(data_counts_in_words_and_a_missing_counter_is_not_zero),
        IN_TREE(a_rise_survives_a_reset),
        IN_TREE(ports_come_in_the_order_of_their_numbers),
        IN_TREE(any_contents_read_as_a_port_of_printable_text),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
