/* For sanitizer builds only. Agents have neither the caller's environment nor a stderr. */

/* NOLINTBEGIN(bugprone-reserved-identifier): the runtimes look for these names. */
const char *__asan_default_options(void)
{
    return "log_path=/tmp/hproxy-sanitizer:quarantine_size_mb=8:disable_coredump=0";
}

const char *__ubsan_default_options(void)
{
    return "log_path=/tmp/hproxy-sanitizer:print_stacktrace=1";
}
/* NOLINTEND(bugprone-reserved-identifier) */
