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
#if PY_MINOR_VERSION >= 13
#include <internal/pycore_object.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#endif

#define VALUE(name, value) __asm__ volatile("\nlayout ." #name " = %c0," : : "i"(value))
#define OFFSET(name, type, member) VALUE(name, offsetof(type, member))
#define PLACE(name, member)                                                                        \
	__asm__ volatile("\nplace ." #name " = %c0," : : "i"(offsetof(_Py_DebugOffsets, member)))

static void print_threads(void)
{
	OFFSET(runtime_interpreters, _PyRuntimeState, interpreters.head);
	OFFSET(interpreter_next, PyInterpreterState, next);
	OFFSET(thread_next, PyThreadState, next);
	OFFSET(thread_id, PyThreadState, thread_id);
	VALUE(gil_size, sizeof(struct _gil_runtime_state) - 2 * sizeof(pthread_mutex_t));
#if PY_MINOR_VERSION <= 10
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
#if PY_MINOR_VERSION <= 10
	OFFSET(thread_frame, PyThreadState, frame);
#if PY_MINOR_VERSION == 10
	OFFSET(thread_cframe, PyThreadState, cframe);
	OFFSET(cframe_previous, CFrame, previous);
#endif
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
#if PY_MINOR_VERSION <= 13
	VALUE(entry_mark, FRAME_OWNED_BY_CSTACK);
#else
	VALUE(entry_mark, FRAME_OWNED_BY_INTERPRETER);
#endif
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
	PyASCIIObject string = { .state.kind = 1 };
	unsigned int state;

	memcpy(&state, &string.state, sizeof(state));
	VALUE(string_kind_bit, __builtin_ctz(state));
	OFFSET(object_type, PyObject, ob_type);
#if PY_MINOR_VERSION <= 10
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
#if PY_MINOR_VERSION >= 12
	OFFSET(code_version, PyCodeObject, co_version);
#endif
	OFFSET(code_name, PyCodeObject, co_name);
	OFFSET(code_file, PyCodeObject, co_filename);
	OFFSET(code_first_line, PyCodeObject, co_firstlineno);
#if PY_MINOR_VERSION == 9
	OFFSET(code_lines, PyCodeObject, co_lnotab);
#else
	OFFSET(code_lines, PyCodeObject, co_linetable);
#endif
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
#if PY_MINOR_VERSION >= 13
	VALUE(managed_dict, -MANAGED_DICT_OFFSET);
#elif PY_MINOR_VERSION >= 11
	VALUE(managed_dict, 3 * sizeof(PyObject *));
#endif
}

static void print_places(void)
{
#if PY_MINOR_VERSION >= 13
	PLACE(runtime_interpreters, runtime_state.interpreters_head);
	PLACE(interpreter_next, interpreter_state.next);
	PLACE(interpreter_threads, interpreter_state.threads_head);
	PLACE(interpreter_gil, interpreter_state.ceval_gil);
	PLACE(thread_next, thread_state.next);
	PLACE(thread_id, thread_state.thread_id);
	PLACE(thread_frame, thread_state.current_frame);
	PLACE(frame_previous, interpreter_frame.previous);
	PLACE(frame_code, interpreter_frame.executable);
	PLACE(frame_instruction, interpreter_frame.instr_ptr);
	PLACE(frame_locals, interpreter_frame.localsplus);
	PLACE(frame_entry, interpreter_frame.owner);
	PLACE(code_size, code_object.co_code_adaptive);
	PLACE(code_name, code_object.name);
	PLACE(code_qualname, code_object.qualname);
	PLACE(code_file, code_object.filename);
	PLACE(code_first_line, code_object.firstlineno);
	PLACE(code_lines, code_object.linetable);
	PLACE(object_type, pyobject.ob_type);
	PLACE(bytes_data, bytes_object.ob_sval);
	PLACE(ascii_data, unicode_object.asciiobject_size);
#endif
#if PY_MINOR_VERSION >= 14
	PLACE(frame_copy, interpreter_frame.tlbc_index);
	PLACE(code_copies, code_object.co_tlbc);
#endif
}

int main(void)
{
	__asm__ volatile("\nbegin");
	VALUE(minor, PY_MINOR_VERSION);
#ifdef Py_GIL_DISABLED
	VALUE(is_free_threaded, 1);
#endif
	print_threads();
	print_frames();
	print_objects();
	print_places();
	__asm__ volatile("\nend");
	return 0;
}
