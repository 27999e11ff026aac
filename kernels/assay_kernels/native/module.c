// The extension module. _native.pyi describes its functions, and cpu.py is their caller.
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdlib.h>

#include "registry.h"
#include "scratch.h"

// Shares go from rows to digests this many at a time, so that their headers stay in the cache.
#define SHARES_AT_ONCE 256
#define MAX_WITNESS 32

typedef struct {
    const Kernel *kernel;
    const HeaderBuilder *builder;
    Step *steps[MAX_PRIMITIVES];
} Handle;

#define HANDLE_NAME "assay_kernels._native.handle"

static int to_handle(PyObject *capsule, void *handle) {
    return (*(Handle **)handle = PyCapsule_GetPointer(capsule, HANDLE_NAME)) != NULL;
}

static void free_handle(PyObject *capsule) { free(PyCapsule_GetPointer(capsule, HANDLE_NAME)); }

static PyObject *refuse(const char *reason) {
    PyErr_SetString(PyExc_ValueError, reason);
    return NULL;
}

// A packed job makes headers of Bitcoin's size, which another kernel would read past the end of.
static int to_job_handle(PyObject *capsule, void *handle) {
    if (!to_handle(capsule, handle)) return false;
    return (*(Handle **)handle)->kernel->header_size == HEADER_SIZE ||
           refuse("this kernel's headers are not built from a coinbase");
}

// Room for a call's results, which the caller frees, and the kernel's scratch, which it does not.
static void *allocate(size_t size, const Kernel *kernel, void **scratch) {
    void *results = (*scratch = thread_scratch(kernel->scratch_size)) ? malloc(size + 1) : NULL;
    if (!results) PyErr_NoMemory();
    return results;
}

// Each item has `size` bytes: a digest, which may be reversed, and then any witness.
static PyObject *digest_list(const u8 *digests, size_t count, size_t size, bool reversed) {
    PyObject *list = PyList_New(count);
    for (size_t i = 0; list && i < count; i++) {
        const u8 *digest = digests + i * size;
        u8 value[DIGEST_SIZE + MAX_WITNESS];
        if (reversed) {
            for (int at = 0; at < DIGEST_SIZE; at += 8)
                store64(value + at, __builtin_bswap64(load64(digest + DIGEST_SIZE - 8 - at)));
            for (size_t at = DIGEST_SIZE; at < size; at++) value[at] = digest[at];
        }
        const char *bytes = (const char *)(reversed ? value : digest);
        PyObject *item = PyBytes_FromStringAndSize(bytes, size);
        if (item) PyList_SetItem(list, i, item);
        else Py_CLEAR(list);
    }
    return list;
}

static const Job *to_job(const char *bytes, size_t size) {
    const Job *job = (const Job *)bytes;
    if (size >= sizeof(Job) &&
        size == sizeof(Job) + job->padded_size + (size_t)job->branch_count * DIGEST_SIZE)
        return job;
    return (const Job *)refuse("not a packed job");
}

static int to_links(PyObject *packed, void *links) {
    char *bytes;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(packed, &bytes, &size)) return false;
    *(const Link **)links = (const Link *)bytes;
    const bool ends = size && size % sizeof(Link) == 0 && !((Link *)(bytes + size))[-1].size;
    return ends || refuse("not a chain's links");
}

static PyObject *instruction_sets(PyObject *module, PyObject *unused) {
    PyObject *names = PyList_New(best_set() + 1);
    for (int set = best_set(); names && set >= 0; set--) {
        PyObject *name = PyUnicode_FromString(SET_NAMES[set]);
        if (name) PyList_SetItem(names, set, name);
        else Py_CLEAR(names);
    }
    return names;
}

static PyObject *find(PyObject *module, PyObject *arguments) {
    const char *name;
    int set;
    if (!PyArg_ParseTuple(arguments, "si", &name, &set)) return NULL;
    const Kernel *kernel = set <= best_set() ? find_kernel(name, set) : NULL;
    if (!kernel) Py_RETURN_NONE;
    Handle *handle = malloc(sizeof *handle);
    if (!handle) return PyErr_NoMemory();
    *handle = (Handle){kernel, find_header_builder(set)};
    find_steps(handle->steps, set);
    PyObject *capsule = PyCapsule_New(handle, HANDLE_NAME, free_handle);
    if (!capsule) free(handle);
    return capsule;
}

static PyObject *absorb(PyObject *module, PyObject *arguments) {
    const char *bytes;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "y#", &bytes, &size) || !to_job(bytes, size)) return NULL;
    PyObject *copy = PyBytes_FromStringAndSize(bytes, size);
    if (copy) find_header_builder(SET_portable)->absorb((Job *)PyBytes_AsString(copy));
    return copy;
}

static PyObject *hash_all(const Kernel *kernel, Batch batch, const Py_buffer *headers, bool slow) {
    if (headers->len % kernel->header_size)
        return PyErr_Format(PyExc_ValueError, "headers are %zu bytes each", kernel->header_size);
    const size_t size = DIGEST_SIZE + kernel->witness_size;
    batch.headers = headers->buf;
    batch.count = headers->len / kernel->header_size;
    if (!(batch.digests = allocate(batch.count * size, kernel, &batch.scratch))) return NULL;
    PyThreadState *thread = slow ? PyEval_SaveThread() : NULL;
    kernel->hash(&batch);
    if (thread) PyEval_RestoreThread(thread);
    PyObject *list = digest_list(batch.digests, batch.count, size, false);
    free(batch.digests);
    return list;
}

static PyObject *hash(PyObject *module, PyObject *arguments) {
    Handle *handle;
    Batch batch = {0};
    Py_buffer headers;
    int slow;
    if (!PyArg_ParseTuple(arguments, "O&IO&y*p", to_handle, &handle, &batch.variant, to_links,
                          &batch.links, &headers, &slow))
        return NULL;
    batch.steps = handle->steps;
    PyObject *list = hash_all(handle->kernel, batch, &headers, slow);
    PyBuffer_Release(&headers);
    return list;
}

static PyObject *hash_rows(const Handle *handle, const Job *job, const Py_buffer *rows, bool slow) {
    if (rows->len % job->row_size) return refuse("the rows are not of the template's row size");
    const size_t count = rows->len / job->row_size;
    u8 headers[SHARES_AT_ONCE * HEADER_SIZE];
    Batch batch = {headers, .variant = job->variant, .links = job->links, .steps = handle->steps};
    u8 *digests = allocate(count * DIGEST_SIZE, handle->kernel, &batch.scratch);
    if (!digests) return NULL;

    PyThreadState *thread = slow ? PyEval_SaveThread() : NULL;
    for (size_t done = 0; done < count; done += batch.count) {
        batch.count = count - done < SHARES_AT_ONCE ? count - done : SHARES_AT_ONCE;
        batch.digests = digests + done * DIGEST_SIZE;
        handle->builder->build(job, (u8 *)rows->buf + done * job->row_size, headers, batch.count);
        handle->kernel->hash(&batch);
    }
    if (thread) PyEval_RestoreThread(thread);
    PyObject *list = digest_list(digests, count, DIGEST_SIZE, job->little_endian);
    free(digests);
    return list;
}

static PyObject *hash_shares(PyObject *module, PyObject *arguments) {
    Handle *handle;
    const char *bytes;
    Py_ssize_t size;
    Py_buffer rows;
    int slow;
    if (!PyArg_ParseTuple(arguments, "O&y#y*p", to_job_handle, &handle, &bytes, &size, &rows,
                          &slow))
        return NULL;
    const Job *job = to_job(bytes, size);
    PyObject *list = job ? hash_rows(handle, job, &rows, slow) : NULL;
    PyBuffer_Release(&rows);
    return list;
}

static bool to_job_rows(PyObject *pair, JobRows *job_rows) {
    char *job, *rows;
    Py_ssize_t job_size, rows_size;
    PyObject *first = PyTuple_GetItem(pair, 0), *second = first ? PyTuple_GetItem(pair, 1) : NULL;
    if (!second || PyBytes_AsStringAndSize(first, &job, &job_size) ||
        PyBytes_AsStringAndSize(second, &rows, &rows_size) || !to_job(job, job_size))
        return false;
    const size_t row_size = ((const Job *)job)->row_size;
    if (rows_size % row_size) return refuse("the rows are not of the template's row size");
    *job_rows = (JobRows){(const Job *)job, (const u8 *)rows, rows_size / row_size};
    return true;
}

// Jobs that follow different blocks may order a chain differently. Neighbours that agree go as one.
static void hash_by_chain(const Kernel *kernel, Batch batch, const JobRows *it,
                          const JobRows *end) {
    while (it < end) {
        batch.links = it->job->links;
        for (batch.count = 0; it < end; batch.count += it++->count)
            if (batch.links->size && memcmp(batch.links, it->job->links, sizeof it->job->links))
                break;
        kernel->hash(&batch);
        batch.headers += batch.count * HEADER_SIZE;
        batch.digests += batch.count * DIGEST_SIZE;
    }
}

static PyObject *hash_job_rows(const Handle *handle, const JobRows *jobs, size_t job_count,
                               bool slow) {
    Batch batch = {.variant = jobs->job->variant, .steps = handle->steps};
    for (size_t i = 0; i < job_count; i++) batch.count += jobs[i].count;
    const size_t size = batch.count * (HEADER_SIZE + DIGEST_SIZE);
    u8 *headers = allocate(size, handle->kernel, &batch.scratch);
    if (!headers) return NULL;
    batch.headers = headers;
    batch.digests = headers + batch.count * HEADER_SIZE;

    PyThreadState *thread = slow ? PyEval_SaveThread() : NULL;
    handle->builder->build_several(jobs, job_count, headers);
    hash_by_chain(handle->kernel, batch, jobs, jobs + job_count);
    if (thread) PyEval_RestoreThread(thread);
    PyObject *list = digest_list(batch.digests, batch.count, DIGEST_SIZE, jobs->job->little_endian);
    free(headers);
    return list;
}

static PyObject *headers_of_job_rows(const Handle *handle, const JobRows *jobs, size_t job_count,
                                     bool slow) {
    size_t count = 0;
    for (size_t i = 0; i < job_count; i++) count += jobs[i].count;
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, count * HEADER_SIZE);
    if (!bytes) return NULL;
    u8 *headers = (u8 *)PyBytes_AsString(bytes);
    PyThreadState *thread = slow ? PyEval_SaveThread() : NULL;
    handle->builder->build_several(jobs, job_count, headers);
    if (thread) PyEval_RestoreThread(thread);
    return bytes;
}

typedef PyObject *OnJobRows(const Handle *handle, const JobRows *jobs, size_t job_count, bool slow);

static PyObject *with_job_rows(PyObject *arguments, OnJobRows *work) {
    Handle *handle;
    PyObject *pairs;
    int slow;
    // Tuples and bytes cannot change while the GIL is released.
    if (!PyArg_ParseTuple(arguments, "O&O!p", to_job_handle, &handle, &PyTuple_Type, &pairs, &slow))
        return NULL;
    const size_t count = PyTuple_Size(pairs);
    if (!count) return refuse("there are no jobs");
    JobRows *jobs = malloc(count * sizeof *jobs);
    if (!jobs) return PyErr_NoMemory();
    size_t read = 0;
    while (read < count && to_job_rows(PyTuple_GetItem(pairs, read), jobs + read)) read++;
    PyObject *result = read == count ? work(handle, jobs, count, slow) : NULL;
    free(jobs);
    return result;
}

static PyObject *hash_several(PyObject *module, PyObject *arguments) {
    return with_job_rows(arguments, hash_job_rows);
}

static PyObject *build_headers(PyObject *module, PyObject *arguments) {
    return with_job_rows(arguments, headers_of_job_rows);
}

static PyObject *split_digests(PyObject *module, PyObject *arguments) {
    Py_buffer digests;
    int reversed;
    unsigned witness_size = 0;
    if (!PyArg_ParseTuple(arguments, "y*p|I", &digests, &reversed, &witness_size)) return NULL;
    const size_t size = DIGEST_SIZE + witness_size;
    PyObject *list = witness_size > MAX_WITNESS
                         ? refuse("the witness is too long")
                         : digest_list(digests.buf, digests.len / size, size, reversed);
    PyBuffer_Release(&digests);
    return list;
}

static bool append_nonces(PyObject *list, const u32 *nonces, size_t count) {
    for (size_t i = 0; i < count; i++) {
        PyObject *nonce = PyLong_FromUnsignedLong(nonces[i]);
        const bool failed = !nonce || PyList_Append(list, nonce);
        Py_XDECREF(nonce);
        if (failed) return false;
    }
    return true;
}

static PyObject *scan(PyObject *module, PyObject *arguments) {
    Handle *handle;
    Scan scan = {0};
    Py_ssize_t size;
    unsigned long long left;
    int exhaustive;
    if (!PyArg_ParseTuple(arguments, "O&IO&y#IKIp", to_handle, &handle, &scan.variant, to_links,
                          &scan.links, &scan.header, &size, &scan.first, &left, &scan.top,
                          &exhaustive))
        return NULL;
    if (!handle->kernel->scan) return refuse("this kernel does not scan");
    if ((size_t)size != handle->kernel->header_size)
        return PyErr_Format(PyExc_ValueError, "a header is %zu bytes", handle->kernel->header_size);
    scan.exhaustive = exhaustive;
    scan.steps = handle->steps;
    scan.found = allocate(2 * MAX_SCAN * sizeof(u32), handle->kernel, &scan.scratch);
    if (!scan.found) return NULL;

    PyObject *nonces = PyList_New(0);
    while (nonces && left) {
        // Taking the GIL back can take milliseconds, so it waits until `found` might overflow.
        PyThreadState *thread = PyEval_SaveThread();
        for (scan.found_count = 0; left && scan.found_count <= MAX_SCAN; left -= scan.count) {
            scan.count = left < MAX_SCAN ? left : MAX_SCAN;
            handle->kernel->scan(&scan);
            scan.first += scan.count;
        }
        PyEval_RestoreThread(thread);
        if (!append_nonces(nonces, scan.found, scan.found_count)) Py_CLEAR(nonces);
    }
    free(scan.found);
    return nonces ? Py_BuildValue("NK", nonces, (unsigned long long)scan.abandoned) : NULL;
}

static PyMethodDef FUNCTIONS[] = {
    {"instruction_sets", instruction_sets, METH_NOARGS, NULL},
    {"find", find, METH_VARARGS, NULL},
    {"absorb", absorb, METH_VARARGS, NULL},
    {"hash", hash, METH_VARARGS, NULL},
    {"hash_shares", hash_shares, METH_VARARGS, NULL},
    {"hash_several", hash_several, METH_VARARGS, NULL},
    {"build_headers", build_headers, METH_VARARGS, NULL},
    {"split_digests", split_digests, METH_VARARGS, NULL},
    {"scan", scan, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef MODULE = {PyModuleDef_HEAD_INIT, .m_name = "_native", .m_methods = FUNCTIONS};

__attribute__((visibility("default"))) PyObject *PyInit__native(void) {
    return set_scratch_up() ? PyModuleDef_Init(&MODULE) : PyErr_NoMemory();
}
