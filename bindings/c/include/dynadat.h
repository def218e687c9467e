// dynadat for C and C++. cbindgen makes this file from the Rust beside it. docs/c.md is the manual.
//
// A function that can fail gives a status, and dynadat_error() then says why. A null pointer is refused, and so is a handle
// that is zero, freed, or of another kind. Any other pointer must point to as many items as its count says, a name must end
// in a NUL, and what a call writes must overlap nothing else that it is given.
//
// A program may be used by any number of threads at once. A function or a reader may be used by one at a time.

#ifndef DYNADAT_H
#define DYNADAT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// An unsigned integer of up to 64 bits.
#define DYNADAT_U64 1

// A signed one, or what a decimal, a date or a timestamp is stored as.
#define DYNADAT_I64 2

// An `f64`.
#define DYNADAT_F64 3

// A `bool`. As an output it also takes a `u64`, such as a comparison's, which holds unless it is 0.
#define DYNADAT_BOOL 4

// UTF-8, with no NUL after it.
#define DYNADAT_STR 5

// Bytes.
#define DYNADAT_BYTES 6

// `float`s.
#define DYNADAT_VEC_F32 7

// `double`s.
#define DYNADAT_VEC_F64 8

// Native code where it can run, and otherwise closures.
#define DYNADAT_AUTO 0

// The reference engine.
#define DYNADAT_INTERPRETER 1

// No code is emitted.
#define DYNADAT_CLOSURES 2

// Emitted code, or a refusal.
#define DYNADAT_NATIVE 3

// How a call has ended.
typedef enum {
    // It has done what it says.
    DYNADAT_OK,
    // The program was refused.
    DYNADAT_NOT_BUILT,
    // A row has failed. A function stays usable, and a reader gives that failure from then on.
    DYNADAT_ROW_FAILED,
    // A pointer, a handle, a name, a type or a value does not fit.
    DYNADAT_MISUSED,
    // A fault of dynadat's own. The function or the reader can only be freed.
    DYNADAT_BROKEN,
} dynadat_status;

// A compiled program. What is made from it may outlive it.
typedef struct {
    // Zero is no program.
    uint64_t number;
} dynadat_program;

// An input or an output, and the type that the host takes it for.
typedef struct {
    // Its name in the program.
    const char *name;
    // One of `DYNADAT_U64` to `DYNADAT_VEC_F64`.
    uint32_t type_id;
    // In a call, whether it can have no value. Columns say that by their `validity`.
    bool is_optional;
} dynadat_field;

// Some of a program's outputs as a function of some of its inputs.
typedef struct {
    // Zero is no function.
    uint64_t number;
} dynadat_function;

// One argument for many rows, as Arrow lays it out.
typedef struct {
    // A number or a bit for each row, or the elements of all rows.
    const void *values;
    // For text, bytes and vectors: row `n` is the elements from `offsets[n]` to `offsets[n + 1]`.
    const int64_t *offsets;
    // Null, or a bit for each row, which is 0 where there is no value. The lowest bit of a byte comes first.
    const uint8_t *validity;
} dynadat_input_column;

// One output for many rows, in the same layout.
typedef struct {
    // For numbers and bits, the host's room. For text, bytes and vectors the call sets it, and `offsets`, to memory of the
    // handle's, which lasts until that is next used or freed.
    void *values;
    // Set by the call.
    const int64_t *offsets;
    // Room for a bit for each row. If it is null, a row with no value fails.
    uint8_t *validity;
} dynadat_column;

// How a program is built. Zeros, or a null pointer to it, are the defaults.
typedef struct {
    // What messages call the program.
    const char *label;
    // The one folder whose modules and data files it may read. With none it reads no file.
    const char *folder;
    // `NAME=VALUE`, for params and externs.
    const char *const *assignments;
    // How many there are.
    size_t assignment_count;
    // What every draw depends on. With none it is 0, or the seed that the bytecode was compiled with.
    const uint64_t *seed;
    // One of `DYNADAT_AUTO` to `DYNADAT_NATIVE`.
    uint32_t engine;
    // Whether to build under the tight limits that suit a stranger's program.
    bool is_untrusted;
} dynadat_options;

// Goes through a range of rows, in order.
typedef struct {
    // Zero is no reader.
    uint64_t number;
} dynadat_reader;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Checks the names and the types, and emits all code, so that the first call is warm. Other inputs keep their defaults.
dynadat_status dynadat_function_new(dynadat_program program,
                                    const dynadat_field *inputs,
                                    size_t input_count,
                                    const dynadat_field *outputs,
                                    size_t output_count,
                                    dynadat_function *function);

// Computes the outputs. A request and an answer are structs of 8-byte members, in the order of their fields:
//
// - a number or a bool is a `uint64_t`, an `int64_t` or a `double`;
// - text, bytes or a vector is a pointer to its elements, and a `size_t` that counts them;
// - an optional field has a `uint64_t` before those, which is 0 if it has no value.
//
// What an answer points to lasts until the function is next used or freed, or the request's elements end.
dynadat_status dynadat_call(dynadat_function function,
                            const void *request,
                            size_t request_size,
                            void *answer,
                            size_t answer_size);

// As `dynadat_call`, for a host that vouches for its request as a Rust host's types do. Only the handle is checked, and a
// second thread is not found out.
//
// - Neither struct is null, and each has all its members.
// - A flag or a bool is 0 or 1, and a number is one of its input's type.
// - A pointer is never null, even where the count is 0, and text is UTF-8.
// - A field with no value has a count of 0, or is the number 0.
dynadat_status dynadat_call_trusted(dynadat_function function,
                                    const void *request,
                                    void *answer);

// Makes a call for each of `rows` rows, in vector lanes where it can. `filled` says how many came before any failure.
dynadat_status dynadat_call_columns(dynadat_function function,
                                    const dynadat_input_column *inputs,
                                    size_t input_count,
                                    dynadat_column *outputs,
                                    size_t output_count,
                                    size_t rows,
                                    size_t *filled);

// Frees a function. A zero handle is left alone.
dynadat_status dynadat_function_free(dynadat_function function);

// Compiles `length` bytes of source.
dynadat_status dynadat_compile(const char *source,
                               size_t length,
                               const dynadat_options *options,
                               dynadat_program *program);

// Verifies and compiles `length` bytes of what `dynadat compile` has stored as bytecode.
dynadat_status dynadat_load(const void *bytecode,
                            size_t length,
                            const dynadat_options *options,
                            dynadat_program *program);

// Frees a program. A zero handle is left alone.
dynadat_status dynadat_program_free(dynadat_program program);

// How many rows a table is addressed by: its own or, for a child, those of its top ancestor.
dynadat_status dynadat_top_rows(dynadat_program program, const char *table, uint64_t *rows);

// Starts to read the rows that descend from a table's top rows `first` up to `end`. If `table` is null, it reads the
// program's own outputs at those cycles.
dynadat_status dynadat_reader_new(dynadat_program program,
                                  const char *table,
                                  const dynadat_field *columns,
                                  size_t column_count,
                                  uint64_t first,
                                  uint64_t end,
                                  dynadat_reader *reader);

// Fills the columns with up to `most` more rows. `filled` says how many: 0 at the end, or those before a failure.
dynadat_status dynadat_fill(dynadat_reader reader,
                            dynadat_column *columns,
                            size_t column_count,
                            size_t most,
                            size_t *filled);

// Frees a reader. A zero handle is left alone.
dynadat_status dynadat_reader_free(dynadat_reader reader);

// Why this thread's last call failed, in UTF-8. It is never null, and lasts until another call fails on this thread.
const char *dynadat_error(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* DYNADAT_H */
