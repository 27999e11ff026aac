// A hash set of 64-bit fingerprints, in a bytearray that Python owns. _fingerprints.pyi describes
// the functions. A Python set takes ten times the memory, and stalls whenever it grows.
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    char *slots;
    size_t count;
} Table;

static bool to_table(PyObject *array, Table *table) {
    if (!PyByteArray_Check(array)) {
        PyErr_SetString(PyExc_TypeError, "a table is a bytearray");
        return false;
    }
    *table = (Table){PyByteArray_AsString(array), PyByteArray_Size(array) / sizeof(uint64_t)};
    return true;
}

static uint64_t load(const char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

typedef enum { ADDED, PRESENT, FULL } Result;

// Slots follow the order of the fingerprints, so moving them to a larger table reads and writes
// memory in sequence. An empty slot holds 0.
static size_t first_slot(Table table, uint64_t fingerprint) {
    return (fingerprint >> 32) * table.count >> 32;
}

static Result insert(Table table, uint64_t fingerprint) {
    size_t slot = first_slot(table, fingerprint);
    for (size_t tried = 0; tried < table.count; tried++) {
        char *place = table.slots + slot * sizeof fingerprint;
        if (load(place) == fingerprint) return PRESENT;
        if (load(place) == 0) {
            memcpy(place, &fingerprint, sizeof fingerprint);
            return ADDED;
        }
        slot = slot + 1 == table.count ? 0 : slot + 1;
    }
    PyErr_SetString(PyExc_ValueError, "the table is full");
    return FULL;
}

static bool to_fingerprint(PyObject *value, uint64_t key, uint64_t *fingerprint) {
    char *bytes;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(value, &bytes, &size)) return false;
    if ((size_t)size < sizeof *fingerprint) {
        PyErr_SetString(PyExc_ValueError, "a value is at least 8 bytes");
        return false;
    }
    // Multiplying by an odd number loses nothing, and hides which values share a slot.
    const uint64_t product = load(bytes + size - sizeof *fingerprint) * (key | 1);
    *fingerprint = product ? product : 1;
    return true;
}

static bool append_index(PyObject *list, Py_ssize_t index) {
    PyObject *number = PyLong_FromSsize_t(index);
    const bool appended = number && PyList_Append(list, number) == 0;
    Py_XDECREF(number);
    return appended;
}

// Slots are fetched this many at a time, so that their cache misses overlap.
#define AT_ONCE 16

static bool add_all(Table table, uint64_t key, PyObject *values, PyObject *repeats) {
    const Py_ssize_t total = PyList_Size(values);
    for (Py_ssize_t start = 0; start < total; start += AT_ONCE) {
        const int count = total - start < AT_ONCE ? total - start : AT_ONCE;
        uint64_t fingerprints[AT_ONCE];
        for (int i = 0; i < count; i++) {
            if (!to_fingerprint(PyList_GetItem(values, start + i), key, &fingerprints[i]))
                return false;
            __builtin_prefetch(table.slots + first_slot(table, fingerprints[i]) * sizeof(uint64_t));
        }
        for (int i = 0; i < count; i++) {
            const Result result = insert(table, fingerprints[i]);
            if (result == FULL || (result == PRESENT && !append_index(repeats, start + i)))
                return false;
        }
    }
    return true;
}

static PyObject *add(PyObject *module, PyObject *arguments) {
    PyObject *array, *values;
    unsigned long long key;
    Table table;
    if (!PyArg_ParseTuple(arguments, "OKO!", &array, &key, &PyList_Type, &values)) return NULL;
    PyObject *repeats = PyList_New(0);
    if (repeats && !(to_table(array, &table) && add_all(table, key, values, repeats)))
        Py_CLEAR(repeats);
    return repeats;
}

static PyObject *move(PyObject *module, PyObject *arguments) {
    PyObject *old_array, *new_array;
    Table old, new;
    if (!PyArg_ParseTuple(arguments, "OO", &old_array, &new_array) || !to_table(old_array, &old) ||
        !to_table(new_array, &new))
        return NULL;
    for (size_t slot = 0; slot < old.count; slot++) {
        const uint64_t fingerprint = load(old.slots + slot * sizeof fingerprint);
        if (fingerprint && insert(new, fingerprint) == FULL) return NULL;
    }
    Py_RETURN_NONE;
}

static PyMethodDef FUNCTIONS[] = {
    {"add", add, METH_VARARGS, NULL},
    {"move", move, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef MODULE = {PyModuleDef_HEAD_INIT, .m_name = "_fingerprints",
                             .m_methods = FUNCTIONS};

__attribute__((visibility("default"))) PyObject *PyInit__fingerprints(void) {
    return PyModuleDef_Init(&MODULE);
}
