#include "proxy/fabric/oddities.h"
#include "proxy/fabric/pairing.h"
#include "tests/unit/unit.h"

enum { MOST_HOSTS = 8, MOST_PORTS = 16, LARGEST_RING = 80 };

/* A cluster is written as hosts with spaces between them. Each port is a letter and a digit. The letter is
 * its device, in capitals on Ethernet. The digit is its rate, 0 if it is down. Returns a letter for each
 * port. */
static void judge(const char *cluster, char verdicts[MOST_PORTS + 1])
{
    Hp__Fabric fabrics[MOST_HOSTS] = { 0 }, *hosts[MOST_HOSTS];
    Hp__Fabric__Port ports[MOST_PORTS], *listed[MOST_PORTS];
    char devices[MOST_PORTS][2] = { 0 };
    size_t host = 0, count = 0;

    for (const char *at = cluster; *at; at += 2, count++) {
        if (*at == ' ')
            host++, at++;
        hosts[host] = &fabrics[host];
        if (fabrics[host].n_ports++ == 0)
            fabrics[host].ports = &listed[count];
        Hp__Fabric__Port *port = listed[count] = &ports[count];
        hp__fabric__port__init(port);
        devices[count][0] = *at;
        port->device = devices[count];
        port->link_layer = *at >= 'a' ? "InfiniBand" : "Ethernet";
        port->rate = (uint32_t)(at[1] - '0');
        port->state = port->rate > 0 ? "active" : "down";
    }
    struct hp_judged_ports judged = hp_ports_judge(hosts, host + 1);
    for (size_t i = 0; i < judged.count; i++) {
        verdicts[judged.at[i].place] = "DSEK.U"[judged.at[i].oddity];
        assert_true(i == 0 || judged.at[i - 1].oddity <= judged.at[i].oddity);
    }
    verdicts[count] = '\0';
    hp_judged_ports_free(&judged);
}

TEST(a_port_is_judged_beside_its_peers)
{
    static const struct {
        const char *name, *cluster, *verdicts;
    } rows[] = {
        { "one slow", "a4 a1 a4", ".S." },
        { "one of two slow", "a1 a4", "S." },
        { "one fast", "a4 a8 a4", "..." },
        { "most down", "a0 a0 a0 a1 a4", "DDDS." },
        { "a slower network on every host", "a4b4c1 a4b4c1", "......" },
        { "another link layer", "a4 a4 B1", "..." },
        { "names that differ", "a4 b4 c1", "..S" },
        { "a second port with no cable", "a4b0 a4b0", ".U.U" },
        { "a second port down on one host", "a4b0 a4b4", ".D.." },
        { "all down", "a0 a0", "DD" },
    };
    char verdicts[MOST_PORTS + 1];

    for (size_t i = 0; i < HP_COUNT(rows); i++) {
        judge(rows[i].cluster, verdicts);
        if (strcmp(verdicts, rows[i].verdicts) != 0)
            fail_msg("%s: got %s, want %s", rows[i].name, verdicts, rows[i].verdicts);
    }
}

static void check_ring(size_t size, size_t peers)
{
    bool paired[LARGEST_RING][LARGEST_RING] = { 0 };
    size_t targets[HP_MOST_PEERS], partners[LARGEST_RING] = { 0 };

    for (size_t place = 0; place < size; place++) {
        for (size_t i = hp_pairing_targets(size, place, peers, targets); i-- > 0;) {
            size_t target = targets[i];
            assert_true(target < size && target != place && !paired[place][target]);
            paired[place][target] = paired[target][place] = true;
            partners[place]++, partners[target]++;
        }
    }
    for (size_t place = 0; place < size; place++)
        if (partners[place] != HP_MIN(peers + peers % 2, size - 1))
            fail_msg("%zu ports, %zu peers: port %zu has %zu", size, peers, place, partners[place]);
}

TEST(every_port_has_its_share_of_peers_and_no_pair_comes_twice)
{
    for (size_t size = 1; size <= LARGEST_RING; size++)
        for (size_t peers = 1; peers <= HP_MOST_PEERS; peers++)
            check_ring(size, peers);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_port_is_judged_beside_its_peers),
        cmocka_unit_test(every_port_has_its_share_of_peers_and_no_pair_comes_twice),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
