// Reads a submit in its usual form straight into a row. _submits.pyi describes the function.
//
// This is only a short cut. It takes no line that the general reader would treat otherwise, and
// leaves to that reader whatever is unusual or wrong, so it has no errors to report.
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

// What a miner's next submit is expected to hold. `submit_pattern` in server.py packs it, followed
// by the worker's name, the job's id and extranonce1.
typedef struct {
    uint32_t longest_line;
    uint32_t version, granted_bits, rollable_bits;
    uint32_t earliest_ntime, latest_ntime;
    uint8_t worker_size, job_id_size, extranonce1_size, extranonce2_size;
} Pattern;

#define WORD_SIZE 4
#define LONGEST_ROW (2 * UINT8_MAX + 3 * WORD_SIZE)
// An id of this many digits fits 64 bits, as the general reader demands.
#define LONGEST_ID 18

typedef struct {
    const char *at, *end;
} Text;

static void skip_spaces(Text *text) {
    while (text->at < text->end && (*text->at == ' ' || *text->at == '\t' || *text->at == '\r'))
        text->at++;
}

static bool take_bytes(Text *text, const char *wanted, size_t size) {
    if ((size_t)(text->end - text->at) < size || memcmp(text->at, wanted, size)) return false;
    text->at += size;
    return true;
}

#define TAKE(text, literal) (skip_spaces(text), take_bytes(text, literal, sizeof literal - 1))

static bool take_string(Text *text, const char *wanted, size_t size) {
    return TAKE(text, "\"") && take_bytes(text, wanted, size) && take_bytes(text, "\"", 1);
}

// Each hex digit's value plus one, so that every other byte has 0.
static const uint8_t DIGITS[256] = {
    ['0'] = 1,  ['1'] = 2,  ['2'] = 3,  ['3'] = 4,  ['4'] = 5,  ['5'] = 6,  ['6'] = 7,  ['7'] = 8,
    ['8'] = 9,  ['9'] = 10, ['a'] = 11, ['b'] = 12, ['c'] = 13, ['d'] = 14, ['e'] = 15, ['f'] = 16,
    ['A'] = 11, ['B'] = 12, ['C'] = 13, ['D'] = 14, ['E'] = 15, ['F'] = 16,
};

// Takes a comma, and then a string of exactly `size` bytes in hex.
static bool take_hex(Text *text, uint8_t *out, size_t size) {
    if (!TAKE(text, ",") || !TAKE(text, "\"") || (size_t)(text->end - text->at) < 2 * size)
        return false;
    for (size_t i = 0; i < size; i++, text->at += 2) {
        const int high = DIGITS[(uint8_t)text->at[0]], low = DIGITS[(uint8_t)text->at[1]];
        if (!high || !low) return false;
        out[i] = (high - 1) << 4 | (low - 1);
    }
    return take_bytes(text, "\"", 1);
}

// Takes a number, or a string of hex digits.
static bool take_id(Text *text, Text *id) {
    skip_spaces(text);
    id->at = text->at;
    if (take_bytes(text, "\"", 1)) {
        while (text->at < text->end && DIGITS[(uint8_t)*text->at]) text->at++;
        const bool closed = take_bytes(text, "\"", 1);
        id->end = text->at;
        return closed;
    }
    while (text->at < text->end && *text->at >= '0' && *text->at <= '9') text->at++;
    id->end = text->at;
    const size_t size = id->end - id->at;
    return size == 1 || (size > 1 && size <= LONGEST_ID && *id->at != '0');
}

static uint32_t load_word(const uint8_t *bytes) {
    return (uint32_t)bytes[0] << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
}

static void store_word(uint8_t *bytes, uint32_t word) {
    for (int i = 0; i < WORD_SIZE; i++) bytes[i] = word >> (24 - 8 * i);
}

// A row is extranonce1, extranonce2, version, ntime and nonce.
static bool take_params(Text *text, const Pattern *pattern, const char *names, uint8_t *row) {
    const char *job_id = names + pattern->worker_size;
    uint8_t *extranonce2 = row + pattern->extranonce1_size;
    uint8_t *version = extranonce2 + pattern->extranonce2_size;
    uint8_t *ntime = version + WORD_SIZE, *nonce = ntime + WORD_SIZE;
    if (!TAKE(text, "[") || !take_string(text, names, pattern->worker_size) || !TAKE(text, ",") ||
        !take_string(text, job_id, pattern->job_id_size) ||
        !take_hex(text, extranonce2, pattern->extranonce2_size) ||
        !take_hex(text, ntime, WORD_SIZE) || !take_hex(text, nonce, WORD_SIZE))
        return false;
    if (load_word(ntime) < pattern->earliest_ntime || load_word(ntime) > pattern->latest_ntime)
        return false;
    memcpy(row, job_id + pattern->job_id_size, pattern->extranonce1_size);
    store_word(version, pattern->version);
    if (TAKE(text, "]")) return true;

    if (!take_hex(text, version, WORD_SIZE) || !TAKE(text, "]")) return false;
    const uint32_t bits = load_word(version);
    const uint32_t rolled = (pattern->version & ~pattern->granted_bits) | bits;
    store_word(version, rolled);
    return !(bits & ~pattern->granted_bits) &&
           !((rolled ^ pattern->version) & ~pattern->rollable_bits);
}

static bool take_submit(Text *text, const Pattern *pattern, const char *names, Text *id,
                        uint8_t *row) {
    bool has_id = false, has_method = false, has_params = false;
    if (!TAKE(text, "{")) return false;
    do {
        bool taken;
        if (TAKE(text, "\"id\""))
            taken = has_id = TAKE(text, ":") && take_id(text, id);
        else if (TAKE(text, "\"method\""))
            taken = has_method = TAKE(text, ":") && TAKE(text, "\"mining.submit\"");
        else if (TAKE(text, "\"params\""))
            taken = has_params = TAKE(text, ":") && take_params(text, pattern, names, row);
        else
            taken = TAKE(text, "\"jsonrpc\"") && TAKE(text, ":") && TAKE(text, "\"2.0\"");
        if (!taken) return false;
    } while (TAKE(text, ","));
    return has_id && has_method && has_params && TAKE(text, "}") && TAKE(text, "\n") &&
           text->at == text->end;
}

static PyObject *read_submit(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    char *line, *packed;
    Py_ssize_t line_size, packed_size;
    if (count != 2) return PyErr_Format(PyExc_TypeError, "give a line and a pattern");
    if (PyBytes_AsStringAndSize(arguments[0], &line, &line_size) ||
        PyBytes_AsStringAndSize(arguments[1], &packed, &packed_size))
        return NULL;
    Pattern pattern;
    if ((size_t)packed_size < sizeof pattern) Py_RETURN_NONE;
    memcpy(&pattern, packed, sizeof pattern);
    const size_t names_size = pattern.worker_size + pattern.job_id_size + pattern.extranonce1_size;
    if ((size_t)packed_size != sizeof pattern + names_size) Py_RETURN_NONE;

    Text text = {line, line + line_size}, id = {0};
    uint8_t row[LONGEST_ROW];
    if ((size_t)line_size > pattern.longest_line ||
        !take_submit(&text, &pattern, packed + sizeof pattern, &id, row))
        Py_RETURN_NONE;
    const size_t row_size = pattern.extranonce1_size + pattern.extranonce2_size + 3 * WORD_SIZE;
    PyObject *id_text = PyBytes_FromStringAndSize(id.at, id.end - id.at);
    PyObject *row_bytes = PyBytes_FromStringAndSize((const char *)row, row_size);
    PyObject *pair = id_text && row_bytes ? PyTuple_Pack(2, id_text, row_bytes) : NULL;
    Py_XDECREF(id_text);
    Py_XDECREF(row_bytes);
    return pair;
}

static PyMethodDef FUNCTIONS[] = {
    {"read_submit", (PyCFunction)(void (*)(void))read_submit, METH_FASTCALL, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef MODULE = {PyModuleDef_HEAD_INIT, .m_name = "_submits", .m_methods = FUNCTIONS};

__attribute__((visibility("default"))) PyObject *PyInit__submits(void) {
    return PyModuleDef_Init(&MODULE);
}
