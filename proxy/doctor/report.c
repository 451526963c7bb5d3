#include "proxy/doctor/report.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proxy/hosts/hosts.h"
#include "proxy/json.h"

static const char *const level_names[] = {
    [HP_OK] = "ok", [HP_ODD] = "odd", [HP_WARNING] = "warning", [HP_FAULT] = "fault"
};

/* The hosts that give one answer to one check. */
struct group {
    char *key;
    const struct hp_check *check;
    size_t check_index, first_host;
    struct hp_finding finding;
    struct hp_strings hosts;
    double least, most;
};

struct report {
    const struct hp_exam *exam;
    struct group **groups;
    size_t count;
    struct hp_dictionary index;
    enum hp_level *worst; /* For each host. */
    size_t hosts_at[HP_FAULT + 1];
};

static struct group *group_new(struct report *report, char *key, struct hp_finding finding)
{
    struct group *group = hp_alloc(sizeof *group);

    *group =
        (struct group){ .key = key, .finding = finding, .least = finding.figure, .most = finding.figure };
    report->groups = hp_grow(report->groups, report->count, sizeof(struct group *));
    report->groups[report->count++] = group;
    hp_dictionary_add(&report->index, &group->key);
    return group;
}

static void check_host(struct report *report, size_t check_index, size_t host)
{
    const struct hp_check *check = hp_check_at(check_index);
    struct hp_finding finding = hp_check_apply(check, &report->exam->patients[host]);

    if (finding.level == HP_UNCHECKED)
        return;
    char *key =
        hp_format("%s %d %s\n%s", check->name, finding.level, finding.answer, finding.fix ? finding.fix : "");
    struct group *group = hp_dictionary_find(&report->index, key);
    if (group) {
        free(key);
        free(finding.answer);
    } else {
        group = group_new(report, key, finding);
        group->check = check;
        group->check_index = check_index;
        group->first_host = host;
    }
    hp_strings_add(&group->hosts, report->exam->line->hosts.at[host]);
    group->least = HP_MIN(group->least, finding.figure);
    group->most = HP_MAX(group->most, finding.figure);
    report->worst[host] = HP_MAX(report->worst[host], finding.level);
}

static void mark_odd_ones(struct group **groups, size_t count)
{
    size_t commonest = 0;

    for (size_t i = 0; i < count; i++)
        if (groups[i]->finding.level == HP_OK)
            commonest = HP_MAX(commonest, groups[i]->hosts.count);
    for (size_t i = 0; i < count; i++)
        if (groups[i]->finding.level == HP_OK && groups[i]->hosts.count < commonest)
            groups[i]->finding.level = HP_ODD;
}

static int compare_groups(const void *left, const void *right)
{
    const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;

    if (a->finding.level != b->finding.level)
        return a->finding.level > b->finding.level ? -1 : 1;
    if (a->check_index != b->check_index)
        return a->check_index < b->check_index ? -1 : 1;
    if (a->hosts.count != b->hosts.count)
        return a->hosts.count < b->hosts.count ? -1 : 1;
    return HP_ORDER(a->first_host, b->first_host);
}

static void print_group(const struct group *group)
{
    const struct hp_finding *finding = &group->finding;
    struct hp_word least = hp_amount(group->least, group->check->unit);
    struct hp_word most = hp_amount(group->most, group->check->unit);
    char *hosts = hp_hosts_fold(group->hosts.at, group->hosts.count);

    printf("%-8s %-12s %s: %s", level_names[finding->level], group->check->name, hosts, finding->answer);
    if (finding->measured && strcmp(least.text, most.text) == 0)
        printf(" (%s)", least.text);
    else if (finding->measured)
        printf(" (%s to %s)", least.text, most.text);
    putchar('\n');
    if (finding->fix)
        printf("%-21s fix: %s\n", "", finding->fix);
    free(hosts);
}

static void print_text(const struct report *report)
{
    size_t hosts = report->exam->count;

    for (size_t i = 0; i < report->count; i++)
        print_group(report->groups[i]);
    printf("\n%zu host%s: ", hosts, hp_plural(hosts));
    if (report->hosts_at[HP_FAULT] + report->hosts_at[HP_WARNING] == 0)
        puts("nothing is wrong");
    else
        printf("%zu with faults, %zu with warnings only\n", report->hosts_at[HP_FAULT],
               report->hosts_at[HP_WARNING]);
}

static json_t *group_as_json(const struct group *group)
{
    const struct hp_finding *finding = &group->finding;
    json_t *hosts = json_array(), *range = json_null();

    for (size_t i = 0; i < group->hosts.count; i++)
        json_array_append_new(hosts, hp_json_text(group->hosts.at[i]));
    if (finding->measured)
        range = json_pack("{sf sf ss}", "least", group->least, "most", group->most, "unit",
                          group->check->unit == HP_IN_SECONDS ? "seconds" : "bytes");
    return json_pack("{ss ss so so so? ss?}", "level", level_names[finding->level], "check",
                     group->check->name, "hosts", hosts, "answer", hp_json_text(finding->answer), "range",
                     range, "fix", finding->fix);
}

static void print_json(const struct report *report, enum hp_level worst)
{
    json_t *findings = json_array(), *hosts = json_array();

    for (size_t i = 0; i < report->count; i++)
        json_array_append_new(findings, group_as_json(report->groups[i]));
    for (size_t i = 0; i < report->exam->count; i++)
        json_array_append_new(hosts,
                              json_pack("{so ss}", "host", hp_json_text(report->exam->line->hosts.at[i]),
                                        "level", level_names[report->worst[i]]));
    hp_json_print(json_pack("{ss so so}", "level", level_names[worst], "findings", findings, "hosts", hosts));
}

static void report_free(struct report *report)
{
    for (size_t i = 0; i < report->count; i++) {
        struct group *group = report->groups[i];
        hp_dictionary_remove(&report->index, &group->key);
        hp_strings_free(&group->hosts);
        free(group->finding.answer);
        free(group->key);
        free(group);
    }
    free(report->groups);
    free(report->worst);
}

enum hp_level hp_doctor_report(const struct hp_exam *exam, const struct hp_strings *skipped, bool json)
{
    struct report report = { .exam = exam, .worst = hp_alloc(exam->count * sizeof *report.worst) };
    enum hp_level worst = HP_OK;

    for (size_t check = 0; hp_check_at(check); check++) {
        size_t first = report.count;
        if (hp_strings_contain(skipped, hp_check_at(check)->name))
            continue;
        for (size_t host = 0; host < exam->count; host++)
            check_host(&report, check, host);
        if (report.count > first)
            mark_odd_ones(report.groups + first, report.count - first);
    }
    for (size_t host = 0; host < exam->count; host++) {
        report.worst[host] = HP_MAX(report.worst[host], HP_OK);
        report.hosts_at[report.worst[host]]++;
        worst = HP_MAX(worst, report.worst[host]);
    }
    if (report.count > 0)
        qsort(report.groups, report.count, sizeof(struct group *), compare_groups);
    if (json)
        print_json(&report, worst);
    else
        print_text(&report);
    report_free(&report);
    return worst;
}
