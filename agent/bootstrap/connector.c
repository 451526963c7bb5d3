#include "agent/bootstrap/connector.h"

#include <errno.h>
#include <fnmatch.h>
#include <pwd.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/bootstrap/finder.h"
#include "agent/bootstrap/forced.h"
#include "agent/bootstrap/home.h"
#include "agent/bootstrap/libssh2_login.h"
#include "agent/bootstrap/own_host.h"
#include "agent/bootstrap/premises.h"
#include "agent/bootstrap/session.h"
#include "agent/bootstrap/ssh_config.h"
#include "agent/bootstrap/ssh_login.h"
#include "agent/child.h"
#include "agent/persistent/card.h"
#include "agent/persistent/visit.h"
#include "protocol/settings.h"
#include "protocol/ssh_symptoms.h"
#include "protocol/trace/recorder.h"
#include "system/os.h"
#include "system/spawn.h"
#include "system/talk.h"

static void report(Hp__Progress *progress)
{
    hp_talk_send(HP_CHILD_FD, HP_MESSAGE(PROGRESS, progress, progress));
}

static void report_event(Hp__Phase phase, Hp__Event event)
{
    Hp__Progress progress = HP__PROGRESS__INIT;

    progress.phase = phase;
    progress.level = event.level;
    progress.text = event.text;
    report(&progress);
}

void hp_progress(Hp__Phase phase, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    report_event(phase, hp_event_format(HP_TOPIC(SSH, 1), format, arguments));
    va_end(arguments);
}

void hp_detail(uint32_t level, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    report_event(HP__PHASE__IN_WAIT, hp_event_format(HP_TOPIC(SSH, level), format, arguments));
    va_end(arguments);
}

void hp_connector_keys_refused(void)
{
    Hp__Progress progress = HP__PROGRESS__INIT;

    progress.keys_refused = true;
    report(&progress);
}

void hp_connector_user_took_part(void)
{
    Hp__Progress progress = HP__PROGRESS__INIT;

    progress.user_took_part = true;
    report(&progress);
}

void hp_connector_session_opened(const char *by)
{
    Hp__Progress progress = HP__PROGRESS__INIT;

    progress.session_opened = true;
    report(&progress);
    hp_progress(HP__PHASE__IN_AGENT_START, "logged in with %s", by);
}

void hp_connector_fail(const struct hp_error *error)
{
    Hp__Failure failure = hp_error_pack(error);
    Hp__Progress progress = HP__PROGRESS__INIT;

    progress.failure = &failure;
    report(&progress);
    _exit(255);
}

static void report_premises(Hp__Premises *premises)
{
    Hp__Progress progress = HP__PROGRESS__INIT;

    progress.premises = premises;
    report(&progress);
}

static void report_facts(Hp__Profile *profile, bool own_host)
{
    Hp__Progress progress = HP__PROGRESS__INIT;
    struct hp_token token;

    progress.profile = profile;
    progress.own_host = own_host;
    if (!own_host && hp_token_read(&token, true))
        progress.home_token = (ProtobufCBinaryData){ .data = token.bytes, .len = sizeof token.bytes };
    report(&progress);
    if (own_host)
        _exit(0);
}

void hp_connector_become(const struct hp_strings *argv)
{
    struct hp_error error = { 0 };

    execvp(argv->at[0], argv->at);
    hp_fail(&error, HP__CODE__LOCAL, "cannot run %s: %s", argv->at[0], strerror(errno));
    hp_connector_fail(&error);
}

static void add_session_arguments(struct hp_strings *words, const Hp__Login *order)
{
    hp_strings_add_all(words, (char *[]){ "--login", HP_LOGIN_VERSION }, 2);
    hp_strings_take(words, hp_session_word_for(order));
    for (size_t i = 0; i < order->n_settings; i++)
        if (hp_assignment_has(order->settings[i], HP_SETTING_REMOTE))
            hp_strings_add(words, order->settings[i]);
}

/* Words that every login shell reads alike. The `exit` keeps that shell from replacing itself with the
 * agent, which wants to read the environment that sshd gave it. */
static char *remote_command(const Hp__Login *order, const struct hp_settings *settings, bool may_prompt)
{
    struct hp_strings words = { 0 };
    struct hp_buffer line = { 0 };

    hp_finder_add(&words, order->agent_path, settings);
    add_session_arguments(&words, order);
    /* The far end is told before we know whether ssh asks. If it does not, the origin renews as usual. */
    if (may_prompt && settings->login_lifetime < HP_LIFETIME_AFTER_A_PROMPT)
        hp_strings_take(&words, hp_format("login-lifetime=%.0f", hp_seconds(HP_LIFETIME_AFTER_A_PROMPT)));
    hp_buffer_add_text(&line, words.at[0]);
    for (size_t i = 1; i < words.count; i++) {
        hp_buffer_add_text(&line, " ");
        hp_quote(&line, words.at[i]);
    }
    hp_buffer_add_text(&line, "; exit");
    hp_strings_free(&words);
    return hp_buffer_text(&line);
}

bool hp_login_is_to_own_host(const Hp__Login *order)
{
    return order->n_ssh_options == 0 && hp_is_own_name(order->host);
}

/* Whether the name means our own account on the machine that it resolves to. */
static bool is_plain(const struct hp_ssh_config *config)
{
    if (!hp_ssh_is(config, "port", "22") || (hp_ssh_uses_proxy(config) && !hp_ssh_proxy_is_sssds(config)))
        return false;
    const struct passwd *account = getpwuid(geteuid());
    return account && hp_ssh_is(config, "user", account->pw_name);
}

static void try_persistent_agent(const struct hp_ssh_config *config, const struct addrinfo *addresses,
                                 const char *command, hp_time timeout)
{
    Hp__Progress progress = HP__PROGRESS__INIT;
    struct hp_error error = { 0 };

    if (!hp_cards_exist() || !is_plain(config))
        return;
    hp_persistent_visit(addresses, command, timeout, &error);
    progress.text = progress.why_ssh = error.why;
    report(&progress);
}

/* Each call sends its own variables. Sent with the login, they would reach every later caller's commands. */
static void withhold_sent_variables(struct hp_strings *argv, const Hp__Login *order,
                                    const Hp__Profile *profile)
{
    if (profile->n_set_env > 0) /* The first SetEnv stands, and every shell sets this one anew. */
        hp_strings_add(argv, "-oSetEnv=_=hproxy");
    for (size_t i = 0; i < order->n_environment; i++) {
        char *name = hp_strndup(order->environment[i], strcspn(order->environment[i], "="));
        for (size_t j = 0; j < profile->n_send_env; j++)
            if (fnmatch(profile->send_env[j], name, 0) == 0 &&
                !hp_matches_any("PATH,HOME,SSH_AUTH_SOCK,KRB5*,HPROXY_SSH", name))
                unsetenv(name);
        free(name);
    }
}

/* ssh's own ConnectTimeout replaces our default. A login that is meant to be brief stays so. */
static hp_time choose_connect_timeout(const Hp__Login *order, const struct hp_settings *settings,
                                      const Hp__Profile *profile)
{
    Hp__Progress progress = HP__PROGRESS__INIT;

    progress.connect_timeout = profile->connect_timeout;
    if (progress.connect_timeout <= 0 || order->connect_timeout < settings->connect_timeout ||
        hp_variable(order->settings, order->n_settings, "connect-timeout"))
        return order->connect_timeout;
    report(&progress);
    return progress.connect_timeout;
}

/* An ssh that has become a master only by the way cannot exit while our session uses it. So where we can log
 * in without it, we do. `argv` ends with its options. */
static void spare_users_master(struct hp_strings *argv, const Hp__Login *order,
                               const struct hp_ssh_config *config)
{
    static const int fds[] = { HP_FD_NULL, HP_FD_NULL, HP_FD_NULL, HP_FD_NULL };
    struct hp_strings trial = { 0 };

    if (!hp_after(hp_ssh_value(config, "controlmaster"), "auto") || hp_ssh_is_on(config, "controlpersist") ||
        !hp_ssh_has_master(config))
        return;
    hp_strings_add_all(&trial, argv->at, argv->count);
    hp_strings_add_all(&trial, (char *[]){ "-oBatchMode=yes", "-oControlPath=none" }, 2);
    hp_strings_add_all(&trial, order->ssh_options, order->n_ssh_options);
    hp_strings_add_all(&trial, (char *[]){ "--", order->host, "exit" }, 3);
    if (hp_capture(trial.at, environ, fds, &(struct hp_buffer){ 0 }) == 0)
        hp_strings_add(argv, "-oControlPath=none");
}

/* Returns NULL, with the cause in `error`, if the name has no address or is not resolved here. */
static struct addrinfo *resolve(Hp__Premises *premises, const struct hp_ssh_config *config,
                                struct hp_error *error)
{
    const char *port = hp_ssh_value(config, "port");
    struct addrinfo *addresses = NULL;

    if (*premises->host) {
        hp_progress(HP__PHASE__IN_RESOLVE, "resolving %s", premises->host);
        int failure = hp_premises_resolve(premises, *port ? port : NULL, &addresses);
        if (failure != 0)
            hp_fail(error, HP__CODE__RESOLVE, "%s", gai_strerror(failure));
    }
    premises->route_stamp = hp_route_stamp(premises, addresses, config);
    report_premises(premises);
    return addresses;
}

/* For a login that ssh's configuration has no say in. Exits if the host is our own. */
static void go_by_name_alone(const Hp__Login *order)
{
    Hp__Premises premises = HP__PREMISES__INIT;
    Hp__Profile profile = HP__PROFILE__INIT;

    premises.host = order->host;
    struct addrinfo *addresses = resolve(&premises, &(struct hp_ssh_config){ 0 }, &(struct hp_error){ 0 });
    report_facts(&profile, order->n_ssh_options == 0 && hp_is_own_host(order->host, addresses));
}

/* A login that only finds an agent again is always tried, since running commands depend on it. */
static void heed_forced_note(const Hp__Login *order, const struct hp_ssh_config *config)
{
    Hp__Progress progress = HP__PROGRESS__INIT;
    struct hp_error error = { 0 };

    if (*order->resumes_on)
        return;
    progress.forced_note = hp_forced_note_path(config);
    if (order->insists)
        unlink(progress.forced_note);
    else if (hp_forced_recall(progress.forced_note, &error) < 0)
        hp_connector_fail(&error);
    report(&progress);
}

static _Noreturn void log_in_by_ssh(const Hp__Login *order, const struct hp_settings *settings,
                                    bool may_use_libssh2)
{
    struct hp_strings argv = { 0 };
    struct hp_ssh_config config;
    struct hp_error error = { 0 };

    hp_strings_add(&argv, *order->ssh_path ? order->ssh_path : "ssh");
    setenv("HPROXY_SSH", order->ssh_path, 1);
    if (hp_ssh_config_read(&config, argv.at[0], order, &error) < 0) {
        if (!*order->ssh_path || !getpwuid(geteuid())) /* Then ssh can reach no host, but ours needs none. */
            go_by_name_alone(order);
        hp_connector_fail(&error);
    }
    hp_detail(2, "%s says: user %s, host name %s, port %s", argv.at[0], hp_ssh_value(&config, "user"),
              hp_ssh_value(&config, "hostname"), hp_ssh_value(&config, "port"));
    Hp__Profile profile = hp_ssh_profile(&config);
    if (profile.extras & order->extras)
        hp_connector_fail(
            &(struct hp_error){ HP__CODE__FORWARDING, "ssh's configuration asks for more than a command" });
    hp_time connect_timeout = choose_connect_timeout(order, settings, &profile);
    Hp__Premises premises = hp_premises_of(&config, order);
    struct addrinfo *addresses = resolve(&premises, &config, &error);
    report_facts(&profile, is_plain(&config) && hp_is_own_host(hp_ssh_value(&config, "hostname"), addresses));
    if (error.code != HP__CODE__NONE)
        hp_connector_fail(&error);

    char *command = remote_command(order, settings, false);
    try_persistent_agent(&config, addresses, command, order->connect_timeout);
    heed_forced_note(order, &config);
    hp_progress(HP__PHASE__IN_LOGIN, "logging in with the system's ssh: %s",
                may_use_libssh2 ? hp_libssh2_login(&config, addresses, command)
                                : "the library's keys were refused lately");
    hp_premises_add_kerberos(&premises, &config);
    report_premises(&premises);
    withhold_sent_variables(&argv, order, &profile);
    const char *prompter = hp_ssh_is_on(&config, "batchmode") ? "" : order->prompter;
    hp_strings_split(&argv, HP_SSH_OWN_LOGIN " " HP_SSH_LOG_OPTION, " ");
    if (*prompter)
        command = remote_command(order, settings, true);
    else
        hp_strings_add(&argv, "-oBatchMode=yes");
    hp_strings_take(&argv,
                    hp_format("-oConnectTimeout=%d", (int)((connect_timeout + HP_SECOND - 1) / HP_SECOND)));
    spare_users_master(&argv, order, &config);
    hp_strings_add_all(&argv, order->ssh_options, order->n_ssh_options);
    hp_strings_add_all(&argv, (char *[]){ "--", order->host, command }, 3);
    hp_ssh_login(&argv, prompter, hp_ssh_uses_proxy(&config));
}

static _Noreturn void log_in_by_program(const Hp__Login *order, const struct hp_settings *settings)
{
    struct hp_strings argv = { 0 };
    Hp__Profile profile = HP__PROFILE__INIT;
    bool local = settings->bootstrap == HP_BOOTSTRAP_LOCAL;

    if (settings->bootstrap == HP_BOOTSTRAP_COMMAND)
        go_by_name_alone(order);
    else
        report_facts(&profile, hp_login_is_to_own_host(order));
    if (local) {
        hp_strings_add(&argv, order->agent_path);
        add_session_arguments(&argv, order);
        setenv("HPROXY_NODE", order->host, 1);
    } else {
        hp_strings_split(&argv, settings->bootstrap_command, " \t");
        hp_strings_add_all(&argv, order->ssh_options, order->n_ssh_options);
        hp_strings_add_all(&argv, (char *[]){ order->host, remote_command(order, settings, false) }, 2);
    }
    hp_progress(HP__PHASE__IN_AGENT_START, "starting an agent with %s", argv.at[0]);
    hp_connector_become(&argv);
}

void hp_connector_main(const Hp__Login *order, bool may_use_libssh2)
{
    struct hp_settings settings;
    struct hp_error error = { 0 };

    clearenv();
    for (size_t i = 0; i < order->n_environment; i++)
        putenv(order->environment[i]);
    if (*order->directory && chdir(order->directory) < 0)
        hp_detail(1, "cannot enter %s: %s", order->directory, strerror(errno));
    if (hp_settings_parse(&settings, order->settings, order->n_settings, &error) < 0)
        hp_connector_fail(&error);
    if (settings.bootstrap == HP_BOOTSTRAP_SSH ||
        (settings.bootstrap == HP_BOOTSTRAP_SLURM && !hp_login_is_to_own_host(order)))
        log_in_by_ssh(order, &settings, may_use_libssh2);
    log_in_by_program(order, &settings);
}
