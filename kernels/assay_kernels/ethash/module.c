// The extension module for Ethash and KawPow. _ethash.pyi describes its functions.
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "ethash/cpu.h"

#define ITEM_SIZE (4 * ITEM_WORDS)
#define L1_SIZE (4 * L1_WORDS)
#define MOST_ITEMS (1 << 28)  // so that a word's place in the cache fits in 32 bits

// The two long loops are compiled twice: for any processor, and for one with AVX2 and BMI2.
#ifdef __x86_64__
#define AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define HAS_AVX2 (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
#else
#define AVX2
#define HAS_AVX2 false
#endif

AVX2 static void fill_cache_avx2(Cache cache, const u32 *seed, u32 pass, u32 first, u32 end) {
    fill_cache(cache, seed, pass, first, end);
}

AVX2 static void prove_avx2(Proof *proofs, const EpochHeader *headers, size_t count,
                            Dataset dataset) {
    prove(proofs, headers, count, dataset);
}

static PyObject *refuse(const char *reason) {
    PyErr_SetString(PyExc_ValueError, reason);
    return NULL;
}

static Modulus modulus(u32 value) { return (Modulus){value, ((u64)1 << 32) / value}; }

static bool is_cache(const Py_buffer *buffer) {
    const Py_ssize_t items = buffer->len / ITEM_SIZE;
    const bool is_whole = buffer->len % ITEM_SIZE == 0;
    return (is_whole && 1 < items && items < MOST_ITEMS) || refuse("not a cache");
}

static Cache cache_in(const Py_buffer *buffer) {
    return (Cache){buffer->buf, modulus(buffer->len / ITEM_SIZE)};
}

static PyObject *next_seed(PyObject *module, PyObject *arguments) {
    const u32 *seed;
    Py_ssize_t size;
    u32 next[8];
    if (!PyArg_ParseTuple(arguments, "y#", &seed, &size)) return NULL;
    if (size != sizeof next) return refuse("a seed is 32 bytes");
    keccak_words(next, 8, seed, 8);
    return PyBytes_FromStringAndSize((const char *)next, sizeof next);
}

static PyObject *fill(PyObject *module, PyObject *arguments) {
    Py_buffer buffer;
    const u32 *seed;
    Py_ssize_t seed_size;
    u32 pass, first, count;
    if (!PyArg_ParseTuple(arguments, "w*y#III", &buffer, &seed, &seed_size, &pass, &first, &count))
        return NULL;
    const bool is_valid = is_cache(&buffer) && (seed_size == 32 || refuse("a seed is 32 bytes"));
    if (is_valid) {
        const Cache cache = cache_in(&buffer);
        const u32 end = min(first + count, cache.items.value);
        Py_BEGIN_ALLOW_THREADS
        if (HAS_AVX2) fill_cache_avx2(cache, seed, pass, first, end);
        else fill_cache(cache, seed, pass, first, end);
        Py_END_ALLOW_THREADS
    }
    PyBuffer_Release(&buffer);
    return is_valid ? Py_NewRef(Py_None) : NULL;
}

static PyObject *l1_of(PyObject *module, PyObject *arguments) {
    Py_buffer buffer;
    if (!PyArg_ParseTuple(arguments, "y*", &buffer)) return NULL;
    PyObject *result = is_cache(&buffer) ? PyBytes_FromStringAndSize(NULL, L1_SIZE) : NULL;
    if (result) {
        u32 *words = (u32 *)PyBytes_AsString(result);
        Py_BEGIN_ALLOW_THREADS
        make_l1(words, cache_in(&buffer));
        Py_END_ALLOW_THREADS
    }
    PyBuffer_Release(&buffer);
    return result;
}

static PyObject *program(PyObject *module, PyObject *arguments) {
    u32 height;
    Instruction steps[STEPS];
    if (!PyArg_ParseTuple(arguments, "I", &height)) return NULL;
    write_program(steps, height);
    return PyBytes_FromStringAndSize((const char *)steps, sizeof steps);
}

static PyObject *prove_all(Dataset dataset, const EpochHeader *headers, size_t count,
                           bool portable) {
    PyObject *result = PyBytes_FromStringAndSize(NULL, count * sizeof(Proof));
    if (!result) return NULL;
    Proof *proofs = (Proof *)PyBytes_AsString(result);
    Py_BEGIN_ALLOW_THREADS
    if (HAS_AVX2 && !portable) prove_avx2(proofs, headers, count, dataset);
    else prove(proofs, headers, count, dataset);
    Py_END_ALLOW_THREADS
    return result;
}

static PyObject *hash(PyObject *module, PyObject *arguments) {
    Py_buffer buffer;
    u32 rows;
    const u32 *l1;
    const EpochHeader *headers;
    Py_ssize_t l1_size, size;
    int portable;
    if (!PyArg_ParseTuple(arguments, "y*Iz#y#p", &buffer, &rows, &l1, &l1_size, &headers, &size,
                          &portable))
        return NULL;
    PyObject *result = NULL;
    if (rows < 2 || (l1 && l1_size != L1_SIZE)) {
        refuse("not a dataset");
    } else if (size % sizeof(EpochHeader)) {
        refuse("headers are 52 bytes each");
    } else if (is_cache(&buffer)) {
        const Dataset dataset = {cache_in(&buffer), modulus(rows), l1};
        result = prove_all(dataset, headers, size / sizeof(EpochHeader), portable);
    }
    PyBuffer_Release(&buffer);
    return result;
}

static PyMethodDef methods[] = {
    {"next_seed", next_seed, METH_VARARGS},
    {"fill", fill, METH_VARARGS},
    {"l1", l1_of, METH_VARARGS},
    {"program", program, METH_VARARGS},
    {"hash", hash, METH_VARARGS},
    {NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_ethash", .m_methods = methods};

PyMODINIT_FUNC PyInit__ethash(void) {
    PyObject *module = PyModule_Create(&definition);
    if (module && (PyModule_AddIntMacro(module, CACHE_PASSES) ||
                   PyModule_AddIntMacro(module, PERIOD_BLOCKS)))
        Py_CLEAR(module);
    return module;
}
