// Every function of the header, on every engine, used rightly and wrongly.
//
//   api BYTECODE FOLDER    the first is tests/stored.polydat compiled with the seed 7; the second has tests/words.txt

#include <dynadat.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void expect(bool holds, const char *what, int line) {
    if (!holds) {
        fprintf(stderr, "line %d: %s\nlast error: %s\n", line, what, dynadat_error());
        exit(1);
    }
}

#define EXPECT(truth) expect(truth, #truth, __LINE__)
#define OK(call) EXPECT((call) == DYNADAT_OK)
#define FAILS(call, status, words) EXPECT((call) == (status) && strstr(dynadat_error(), words))
#define MISUSED(call, words) FAILS(call, DYNADAT_MISUSED, words)

static dynadat_program compiled(const char *source, uint32_t engine) {
    const dynadat_options options = {.engine = engine};
    dynadat_program program;
    OK(dynadat_compile(source, strlen(source), &options, &program));
    return program;
}

static dynadat_function function_of(const char *source, uint32_t engine, dynadat_field input, dynadat_field output) {
    const dynadat_program program = compiled(source, engine);
    dynadat_function function;
    OK(dynadat_function_new(program, &input, 1, &output, 1, &function));
    OK(dynadat_program_free(program));
    return function;
}

#define WORD(address) ((uint64_t)(uintptr_t)(address))

static void every_type_comes_back(uint32_t engine) {
    static const float singles[] = {1.5f, -2.0f};
    static const double doubles[] = {0.25};
    const struct {
        const char *keyword;
        uint32_t type;
        uint64_t words[3];
        // Of its elements, if it has any.
        size_t bytes;
    } cases[] = {
        {"u64", DYNADAT_U64, {7, UINT64_MAX}, 0},
        {"i8", DYNADAT_I64, {1, (uint64_t)-7}, 0},
        {"f64", DYNADAT_F64, {1, 0x4004000000000000}, 0},
        {"bool", DYNADAT_BOOL, {1, 1}, 0},
        {"str", DYNADAT_STR, {1, WORD("a\0\xc3\xa9"), 4}, 4},
        {"bytes", DYNADAT_BYTES, {1, WORD("\xff"), 1}, 1},
        {"vec_f32", DYNADAT_VEC_F32, {1, WORD(singles), 2}, sizeof singles},
        {"vec_f64", DYNADAT_VEC_F64, {1, WORD(doubles), 1}, sizeof doubles},
    };
    for (size_t place = 0; place < sizeof cases / sizeof *cases; place++) {
        char source[64];
        snprintf(source, sizeof source, "extern x: %s\ny := identity(x)", cases[place].keyword);
        const dynadat_field x = {"x", cases[place].type, true}, y = {"y", cases[place].type, true};
        const dynadat_function function = function_of(source, engine, x, y);
        const uint64_t *given = cases[place].words, none[] = {0, 999, 999};
        const size_t bytes = cases[place].bytes, size = bytes ? 24 : 16;
        uint64_t answer[3];
        OK(dynadat_call(function, given, size, answer, size));
        EXPECT(answer[0] == 1 && answer[size / 8 - 1] == given[size / 8 - 1]);
        EXPECT(!bytes || memcmp((void *)(uintptr_t)answer[1], (void *)(uintptr_t)given[1], bytes) == 0);
        uint64_t trusted[3], request[3];
        memcpy(request, given, sizeof request);
        request[0] = 1;
        OK(dynadat_call_trusted(function, request, trusted));
        EXPECT(trusted[0] == 1 && trusted[size / 8 - 1] == given[size / 8 - 1]);
        OK(dynadat_call(function, none, size, answer, size));
        EXPECT(answer[0] == 0);
        OK(dynadat_function_free(function));
    }
    const dynadat_field small = {"x", DYNADAT_U64, false}, half = {"y", DYNADAT_F64, false};
    const dynadat_function function = function_of("extern x: u8\ny := x * 0.5", engine, small, half);
    double answer = 0;
    OK(dynadat_call(function, &(uint64_t){255}, 8, &answer, 8));
    EXPECT(answer == 127.5);
    MISUSED(dynadat_call(function, &(uint64_t){256}, 8, &answer, 8), "`x` holds no u8");
    OK(dynadat_function_free(function));
}

static void columns_of_requests(uint32_t engine) {
    const dynadat_program program = compiled("extern city: str\nextern age: i64\nextern vip: bool\n"
                                             "label := \"{city}/{age}\"\nis_local := city == \"Oslo\" && vip",
                                             engine);
    const dynadat_field inputs[] = {
        {"city", DYNADAT_STR, false}, {"age", DYNADAT_I64, true}, {"vip", DYNADAT_BOOL, false}};
    const dynadat_field outputs[] = {{"label", DYNADAT_STR, true}, {"is_local", DYNADAT_BOOL, false}};
    dynadat_function function;
    OK(dynadat_function_new(program, inputs, 3, outputs, 2, &function));
    int64_t offsets[] = {0, 4, 8, 12};
    const int64_t ages[] = {30, 0, -1};
    const uint8_t has_age = 5, vips = 3;
    const dynadat_input_column given[] = {{"OsloLimaOslo", offsets, NULL}, {ages, NULL, &has_age}, {&vips, NULL, NULL}};
    uint8_t has_label = 0xff, locals = 0xff;
    dynadat_column results[] = {{.validity = &has_label}, {.values = &locals}};
    size_t filled;
    OK(dynadat_call_columns(function, given, 3, results, 2, 3, &filled));
    EXPECT(filled == 3 && has_label == 5 && locals == 1 && results[0].offsets[2] == 7 && results[0].offsets[3] == 14);
    EXPECT(memcmp(results[0].values, "Oslo/30Oslo/-1", 14) == 0);

    results[0].validity = NULL;
    EXPECT(dynadat_call_columns(function, given, 3, results, 2, 3, &filled) != DYNADAT_OK && filled == 1);
    MISUSED(dynadat_call_columns(function, given, 2, results, 2, 3, &filled), "expected 3 input columns, found 2");
    offsets[1] = 9;
    MISUSED(dynadat_call_columns(function, given, 3, results, 2, 3, &filled), "offsets that rise");
    offsets[3] = -1;
    MISUSED(dynadat_call_columns(function, given, 3, results, 2, 3, &filled), "too long");
    OK(dynadat_function_free(function));
    OK(dynadat_program_free(program));
}

static void rows_up_to_a_failure(uint32_t engine) {
    const dynadat_program program = compiled("input cycle: u64\nsmall := cycle as u8\n"
                                             "table a rows 300 { }\ntable b in a rows 2 { small := a.row as u8 }",
                                             engine);
    const dynadat_field small = {"small", DYNADAT_U64, false};
    uint64_t values[600];
    dynadat_column column = {.values = values};
    dynadat_reader cycles, children;
    size_t filled;
    OK(dynadat_reader_new(program, NULL, &small, 1, 250, 300, &cycles));
    OK(dynadat_fill(cycles, &column, 1, 4, &filled));
    EXPECT(filled == 4 && values[3] == 253);
    FAILS(dynadat_fill(cycles, &column, 1, 600, &filled), DYNADAT_ROW_FAILED, "256");
    EXPECT(filled == 2 && values[1] == 255);
    OK(dynadat_reader_new(program, "b", &small, 1, 250, 300, &children));
    FAILS(dynadat_fill(children, &column, 1, 600, &filled), DYNADAT_ROW_FAILED, "256");
    EXPECT(filled == 12 && values[11] == 255);
    OK(dynadat_reader_free(children));
    MISUSED(dynadat_reader_new(program, "b", &small, 1, 0, 301, &children), "within 0..300");
    MISUSED(dynadat_reader_new(program, NULL, &small, 1, 2, 1, &children), "after `end`");
    MISUSED(dynadat_reader_new(program, "c", &small, 1, 0, 1, &children), "no table `c`");
    EXPECT(children.number == 0);
    OK(dynadat_reader_free(cycles));
    OK(dynadat_program_free(program));
}

static void misuse_gets_an_error(void) {
    const char *source = "extern x: str\ny := length(x)\nwide := y as u128";
    const dynadat_field x = {"x", DYNADAT_STR, false}, y = {"y", DYNADAT_U64, false};
    dynadat_program program = compiled(source, DYNADAT_AUTO), other;
    dynadat_function function, zero = {0};
    MISUSED(dynadat_compile(NULL, 3, NULL, &other), "`source` is null");
    MISUSED(dynadat_compile(source, 3, NULL, NULL), "`program` is null");
    MISUSED(dynadat_compile("\xff", 1, NULL, &other), "not UTF-8");
    MISUSED(dynadat_compile("", 0, &(dynadat_options){.engine = 9}, &other), "9 is no engine");
    FAILS(dynadat_compile("a := hsah(1)", 12, &(dynadat_options){.label = "f"}, &other), DYNADAT_NOT_BUILT, "f:1:6");
    EXPECT(dynadat_load("junk", 4, NULL, &other) == DYNADAT_NOT_BUILT && other.number == 0);
    MISUSED(dynadat_function_new(program, &(dynadat_field){"x", DYNADAT_F64, false}, 1, &y, 1, &function),
            "DYNADAT_STR");
    MISUSED(dynadat_function_new(program, &(dynadat_field){"x", 99, false}, 1, &y, 1, &function), "is no type");
    MISUSED(dynadat_function_new(program, &(dynadat_field){NULL, 1, false}, 1, &y, 1, &function), "is null");
    MISUSED(dynadat_function_new(program, &x, 1, &(dynadat_field){"wide", 1, false}, 1, &function), "C has no type");
    MISUSED(dynadat_function_new(program, &x, 1, &(dynadat_field){"z", 1, false}, 1, &function), "`z`");

    OK(dynadat_function_new(program, &x, 1, &y, 1, &function));
    const uint64_t text[] = {WORD("ab"), 2};
    uint64_t result;
    MISUSED(dynadat_call(zero, text, 16, &result, 8), "is zero");
    MISUSED(dynadat_call((dynadat_function){program.number}, text, 16, &result, 8), "another kind");
    MISUSED(dynadat_call((dynadat_function){function.number + 1}, text, 16, &result, 8), "never made");
    MISUSED(dynadat_call_trusted(zero, text, &result), "is zero");
    MISUSED(dynadat_call_trusted((dynadat_function){program.number}, text, &result), "another kind");
    MISUSED(dynadat_call_trusted((dynadat_function){function.number + 1}, text, &result), "never made");
    MISUSED(dynadat_call(function, NULL, 16, &result, 8), "`request` is null");
    MISUSED(dynadat_call(function, text, 16, NULL, 8), "`answer` is null");
    MISUSED(dynadat_call(function, text, 16, &result, 4), "expected 8 bytes of an answer, found 4");
    MISUSED(dynadat_call(function, ((uint64_t[]){0, 2}), 16, &result, 8), "`x` is null");
    MISUSED(dynadat_call(function, ((uint64_t[]){WORD("\xff"), 1}), 16, &result, 8), "`x` is not UTF-8");
    for (size_t length = 1; length <= 20; length++) {
        for (size_t place = 0; place < length; place++) {
            char bad[] = "aaaaaaaaaaaaaaaaaaaa";
            bad[place] = '\x80';
            MISUSED(dynadat_call(function, ((uint64_t[]){WORD(bad), length}), 16, &result, 8), "is not UTF-8");
        }
    }
    OK(dynadat_call(function, ((uint64_t[]){0, 0}), 16, &result, 8));
    EXPECT(result == 0);
    OK(dynadat_call(function, text, 16, &result, 8));
    EXPECT(result == 2);

    // The next function takes the same entry, and the old handle still does not reach it.
    const dynadat_function stale = function;
    OK(dynadat_function_free(function));
    OK(dynadat_function_new(program, &x, 1, &y, 1, &function));
    MISUSED(dynadat_call(stale, text, 16, &result, 8), "was freed");
    MISUSED(dynadat_function_free(stale), "was freed");
    OK(dynadat_function_free(function));
    OK(dynadat_function_free(zero));
    OK(dynadat_program_free(program));
    MISUSED(dynadat_function_new(program, &x, 1, &y, 1, &function), "was freed");
}

static uint64_t first_value(dynadat_program program) {
    uint64_t value;
    dynadat_reader reader;
    size_t filled;
    OK(dynadat_reader_new(program, NULL, &(dynadat_field){"value", DYNADAT_U64, false}, 1, 0, 1, &reader));
    OK(dynadat_fill(reader, &(dynadat_column){.values = &value}, 1, 1, &filled));
    OK(dynadat_reader_free(reader));
    return value;
}

static void *read_on_a_thread(void *program) {
    for (int round = 0; round < 20; round++) {
        EXPECT(first_value(*(dynadat_program *)program) == 5);
    }
    return NULL;
}

static void options_and_bytecode(const char *stored, const char *folder) {
    static char bytecode[1 << 16];
    FILE *file = fopen(stored, "rb");
    EXPECT(file != NULL);
    const size_t length = fread(bytecode, 1, sizeof bytecode, file);
    fclose(file);
    const char *source = "input cycle: u64\nvalue := draw.int(0, 1G)";
    dynadat_program loaded, seeded, plain = compiled(source, DYNADAT_AUTO);
    OK(dynadat_load(bytecode, length, NULL, &loaded));
    OK(dynadat_compile(source, strlen(source), &(dynadat_options){.seed = &(uint64_t){7}}, &seeded));
    EXPECT(first_value(loaded) == first_value(seeded) && first_value(seeded) != first_value(plain));
    OK(dynadat_program_free(loaded));
    OK(dynadat_program_free(seeded));
    OK(dynadat_program_free(plain));

    source = "input cycle: u64\nparam more = 0\nvalue := length(file_line_at(cycle, \"words.txt\")) + more";
    EXPECT(dynadat_compile(source, strlen(source), NULL, &plain) == DYNADAT_NOT_BUILT);
    const dynadat_options options = {.folder = folder, .assignments = &(const char *){"more=2"}, .assignment_count = 1};
    OK(dynadat_compile(source, strlen(source), &options, &plain));
    pthread_t threads[3];
    for (int place = 0; place < 3; place++) {
        EXPECT(pthread_create(&threads[place], NULL, read_on_a_thread, &plain) == 0);
    }
    for (int place = 0; place < 3; place++) {
        EXPECT(pthread_join(threads[place], NULL) == 0);
    }
    OK(dynadat_program_free(plain));
}

int main(int count, char **arguments) {
    EXPECT(count == 3);
    for (uint32_t engine = DYNADAT_INTERPRETER; engine <= DYNADAT_NATIVE; engine++) {
        every_type_comes_back(engine);
        columns_of_requests(engine);
        rows_up_to_a_failure(engine);
    }
    misuse_gets_an_error();
    options_and_bytecode(arguments[1], arguments[2]);
    return 0;
}
