/* A saved trace, in each of its views. None may let a file's text steer a terminal. */
#include <stdio.h>

#include "proxy/report/page.h"
#include "proxy/trace/document.h"
#include "proxy/trace/launches.h"
#include "proxy/trace/views.h"
#include "tests/fuzz/fuzz.h"

void fuzz(char *input, size_t length)
{
    json_t *document = hp_document_load(fuzz_file(input), &(struct hp_error){ 0 });
    FILE *own_stdout = stdout;
    char *shown;

    if (!document)
        return;
    stdout = open_memstream(&shown, &length);
    hp_view_launches(document, SIZE_MAX);
    hp_view_timeline(document, UINT32_MAX);
    hp_view_perfetto(document);
    json_t *launches = hp_launches_of(document);
    hp_report_page(&(struct hp_report){ .document = document, .launches = launches, .source = "file" });
    json_decref(launches);
    hp_document_write(document, stdout);
    fclose(stdout);
    stdout = own_stdout;
    assert(!strpbrk(shown, "\a\b\r\033"));
    free(shown);
    json_decref(document);
}
