#include <dynadat.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char SOURCE[] = "extern path: str\n"
                             "extern bytes: u64\n"
                             "is_large := starts_with(path, \"/upload\") && (bytes ?? 0) > 1M\n"
                             "table user rows 3 { key id := row + 1  name := \"user {id}\" }\n";

static void check(dynadat_status status) {
    if (status != DYNADAT_OK) {
        fprintf(stderr, "%s\n", dynadat_error());
        exit(1);
    }
}

int main(void) {
    dynadat_program program;
    check(dynadat_compile(SOURCE, strlen(SOURCE), NULL, &program));

    // One request.
    const dynadat_field inputs[] = {{"path", DYNADAT_STR, false}, {"bytes", DYNADAT_U64, true}};
    const dynadat_field output = {"is_large", DYNADAT_BOOL, false};
    dynadat_function rule;
    check(dynadat_function_new(program, inputs, 2, &output, 1, &rule));
    const struct {
        const char *path;
        size_t path_length;
        uint64_t has_bytes, bytes;
    } request = {"/upload/film", 12, 1, 3000000};
    uint64_t is_large;
    check(dynadat_call(rule, &request, sizeof request, &is_large, sizeof is_large));
    printf("large: %s\n", is_large ? "yes" : "no");

    // A table, as columns.
    const dynadat_field fields[] = {{"id", DYNADAT_U64, false}, {"name", DYNADAT_STR, false}};
    uint64_t ids[1024] = {0}, users;
    dynadat_column columns[] = {{.values = ids}, {.values = NULL}};
    dynadat_reader reader;
    size_t rows;
    check(dynadat_top_rows(program, "user", &users));
    check(dynadat_reader_new(program, "user", fields, 2, 0, users, &reader));
    while (check(dynadat_fill(reader, columns, 2, 1024, &rows)), rows > 0) {
        const char *names = columns[1].values;
        const int64_t *offsets = columns[1].offsets;
        for (size_t row = 0; row < rows; row++) {
            printf("%" PRIu64 ": %.*s\n", ids[row], (int)(offsets[row + 1] - offsets[row]), names + offsets[row]);
        }
    }

    check(dynadat_reader_free(reader));
    check(dynadat_function_free(rule));
    check(dynadat_program_free(program));
    return 0;
}
