/*
 * Embeds Python the way application servers do: the main thread makes the interpreters and the
 * thread states, and others run them. Meanwhile it computes too, in C that libpython has called.
 */
#include <Python.h>
#include <pthread.h>

#define SOURCE(name)                                                                               \
	"import time\n"                                                                            \
	"def " name "():\n"                                                                        \
	"    end = time.thread_time() + 0.06\n"                                                    \
	"    while time.thread_time() < end:\n"                                                    \
	"        for _ in range(2000): pass\n" name "()\n"

static PyThreadState *inner;
static volatile int is_served;

struct request {
	const char *thread, *source;
	PyThreadState *state;
};

static PyObject *call_inner(PyObject *self, PyObject *unused)
{
	PyThreadState *outer = PyThreadState_Swap(inner);

	PyRun_SimpleString(SOURCE("in_inner"));
	PyThreadState_Swap(outer);
	Py_RETURN_NONE;
}

static PyObject *stand_by(PyObject *self, PyObject *unused)
{
	PyThreadState *state = PyEval_SaveThread();

	while (!is_served)
		;
	PyEval_RestoreThread(state);
	Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
	{ "call_inner", call_inner, METH_NOARGS },
	{ "stand_by", stand_by, METH_NOARGS },
	{},
};

static void *serve(void *context)
{
	struct request *request = context;

	pthread_setname_np(pthread_self(), request->thread);
	PyEval_RestoreThread(request->state);
	PyRun_SimpleString(request->source);
	PyEval_SaveThread();
	is_served = 1;
	return NULL;
}

static void hand_over(PyInterpreterState *interpreter, const char *name, const char *source)
{
	struct request request = { name, source, PyThreadState_New(interpreter) };
	PyObject *function = PyCFunction_New(&functions[1], NULL);
	pthread_t thread;

	is_served = 0;
	pthread_create(&thread, NULL, serve, &request);
	PyObject_CallNoArgs(function);
	pthread_join(thread, NULL);
}

int main(void)
{
	Py_Initialize();

	PyThreadState *own = PyThreadState_Get();

	PyModule_AddFunctions(PyImport_AddModule("__main__"), functions);
	hand_over(own->interp, "handed", SOURCE("in_handed"));
	inner = Py_NewInterpreter();
	PyThreadState_Swap(own);
	Py_NewInterpreter();
	PyThreadState_Swap(own);
	hand_over(inner->interp, "mounted", SOURCE("in_mounted"));
	PyRun_SimpleString(SOURCE("in_first"));
	PyRun_SimpleString("def in_outer(): call_inner()\nin_outer()");
	return 0;
}
