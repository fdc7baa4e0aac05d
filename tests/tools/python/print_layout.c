/*
 * An entry of a file of layouts, for the CPython whose headers this is compiled with. It stands in
 * the assembly code, so that it can be had for another machine.
 */
#define Py_BUILD_CORE
#include <Python.h>
#include <stddef.h>
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_dict.h>
#include <internal/pycore_frame.h>
#endif

#define VALUE(name, value) __asm__ volatile("\nlayout ." #name " = %c0," : : "i"(value))
#define OFFSET(name, type, member) VALUE(name, offsetof(type, member))

static void print_threads(void)
{
	OFFSET(runtime_interpreters, _PyRuntimeState, interpreters.head);
	OFFSET(interpreter_next, PyInterpreterState, next);
	OFFSET(thread_next, PyThreadState, next);
	OFFSET(thread_interpreter, PyThreadState, interp);
	OFFSET(thread_id, PyThreadState, thread_id);
	VALUE(gil_size, sizeof(struct _gil_runtime_state) - 2 * sizeof(pthread_mutex_t));
#if PY_MINOR_VERSION == 10
	OFFSET(interpreter_threads, PyInterpreterState, tstate_head);
#else
	OFFSET(interpreter_threads, PyInterpreterState, threads.head);
#endif
#if PY_MINOR_VERSION <= 11
	OFFSET(runtime_gil, _PyRuntimeState, ceval.gil);
#else
	OFFSET(interpreter_gil, PyInterpreterState, ceval.gil);
#endif
}

static void print_frames(void)
{
#if PY_MINOR_VERSION == 10
	OFFSET(thread_frame, PyThreadState, frame);
	OFFSET(thread_cframe, PyThreadState, cframe);
	OFFSET(cframe_previous, CFrame, previous);
	OFFSET(frame_previous, PyFrameObject, f_back);
	OFFSET(frame_code, PyFrameObject, f_code);
	OFFSET(frame_instruction, PyFrameObject, f_lasti);
	OFFSET(frame_locals, PyFrameObject, f_localsplus);
	OFFSET(frame_operands, PyFrameObject, f_valuestack);
	OFFSET(frame_generator, PyFrameObject, f_gen);
#else
	OFFSET(frame_previous, _PyInterpreterFrame, previous);
	OFFSET(frame_locals, _PyInterpreterFrame, localsplus);
#if PY_MINOR_VERSION == 11
	OFFSET(frame_entry, _PyInterpreterFrame, is_entry);
	VALUE(entry_mark, 1);
#else
	OFFSET(frame_entry, _PyInterpreterFrame, owner);
	VALUE(entry_mark, FRAME_OWNED_BY_CSTACK);
#endif
#if PY_MINOR_VERSION <= 12
	OFFSET(thread_cframe, PyThreadState, cframe);
	OFFSET(cframe_frame, _PyCFrame, current_frame);
	OFFSET(cframe_previous, _PyCFrame, previous);
	OFFSET(frame_code, _PyInterpreterFrame, f_code);
	OFFSET(frame_instruction, _PyInterpreterFrame, prev_instr);
#else
	OFFSET(thread_frame, PyThreadState, current_frame);
	OFFSET(frame_code, _PyInterpreterFrame, f_executable);
	OFFSET(frame_instruction, _PyInterpreterFrame, instr_ptr);
#endif
#endif
}

static void print_objects(void)
{
	VALUE(type_size, sizeof(PyTypeObject));
#if PY_MINOR_VERSION == 10
	VALUE(code_size, sizeof(PyCodeObject));
	OFFSET(generator_qualname, PyGenObject, gi_qualname);
	OFFSET(function_code, PyFunctionObject, func_code);
	OFFSET(function_qualname, PyFunctionObject, func_qualname);
	OFFSET(type_mro, PyTypeObject, tp_mro);
	OFFSET(type_dict, PyTypeObject, tp_dict);
#else
	OFFSET(code_size, PyCodeObject, co_code_adaptive);
	OFFSET(code_qualname, PyCodeObject, co_qualname);
#endif
	OFFSET(code_name, PyCodeObject, co_name);
	OFFSET(code_file, PyCodeObject, co_filename);
	OFFSET(code_first_line, PyCodeObject, co_firstlineno);
	OFFSET(code_lines, PyCodeObject, co_linetable);
	OFFSET(bytes_data, PyBytesObject, ob_sval);
	VALUE(ascii_data, sizeof(PyASCIIObject));
	VALUE(unicode_data, sizeof(PyCompactUnicodeObject));
	OFFSET(type_dict_offset, PyTypeObject, tp_dictoffset);
	OFFSET(type_keys, PyHeapTypeObject, ht_cached_keys);
	OFFSET(dict_keys, PyDictObject, ma_keys);
	OFFSET(dict_values, PyDictObject, ma_values);
#if PY_MINOR_VERSION >= 11
	OFFSET(values_items, PyDictValues, values);
#endif
}

int main(void)
{
	VALUE(minor, PY_MINOR_VERSION);
	print_threads();
	print_frames();
	print_objects();
	return 0;
}
