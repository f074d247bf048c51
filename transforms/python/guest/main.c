// The Python interpreter that runs in the sandbox. The generator calls kx_initialize once and keeps the memory, so each
// run begins at _start with Python ready.
#include <Python.h>

// freeze.py writes this table, of the standard library and kx's own modules.
extern const struct _frozen kx_frozen_modules[];

static PyObject *serve;

__attribute__((export_name("kx_initialize"))) void initialize(void) {
    PyImport_FrozenModules = kx_frozen_modules;

    PyPreConfig early;
    PyPreConfig_InitIsolatedConfig(&early);
    early.utf8_mode = 1;
    PyStatus status = Py_PreInitialize(&early);
    if (PyStatus_Exception(status)) Py_ExitStatusException(status);

    PyConfig config;
    PyConfig_InitIsolatedConfig(&config);
    config.site_import = 0;
    config.write_bytecode = 0;
    config.module_search_paths_set = 1;
    config.use_hash_seed = 1; // with the seed 0, so that sets have the same order in every run
    PyConfig_SetString(&config, &config.home, L"/");
    PyConfig_SetString(&config, &config.executable, L"transform");
    status = Py_InitializeFromConfig(&config);
    if (PyStatus_Exception(status)) Py_ExitStatusException(status);

    PyObject *runtime = PyImport_ImportModule("_kx_runtime");
    if (!runtime || !(serve = PyObject_CallMethod(runtime, "prepare", NULL))) {
        PyErr_Print();
        exit(1);
    }
}

__attribute__((export_name("_start"))) void start(void) {
    PyObject *status = PyObject_CallNoArgs(serve);
    if (!status) PyErr_Print();
    _Exit(status ? PyLong_AsLong(status) : 1);
}
