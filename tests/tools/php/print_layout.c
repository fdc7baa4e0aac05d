/*
 * An entry of the table of layouts, for the PHP whose headers this is compiled with. It stands in
 * the assembly code, so that it can be had for another machine.
 */
#include <main/php.h>
#include <main/SAPI.h>
#include <Zend/zend_generators.h>

#include "bpf/shared/php.h"

#define VALUE(name, value) __asm__ volatile("\nlayout ." #name " = %c0," : : "i"(value))
#define OFFSET(name, type, member) VALUE(layout.name, offsetof(type, member))

#define SAME(ours, theirs) _Static_assert((ours) == (theirs), #ours)

SAME(PHP_FRAME_OP, offsetof(zend_execute_data, opline));
SAME(PHP_FRAME_FUNCTION, offsetof(zend_execute_data, func));
SAME(PHP_FRAME_THIS, offsetof(zend_execute_data, This.value));
SAME(PHP_FRAME_CALL_INFO, offsetof(zend_execute_data, This.u1.type_info));
SAME(PHP_FRAME_PREVIOUS, offsetof(zend_execute_data, prev_execute_data));
SAME(PHP_FUNCTION_TYPE, offsetof(zend_function, type));
SAME(PHP_FUNCTION_FLAGS, offsetof(zend_function, common.fn_flags));
SAME(PHP_FUNCTION_NAME, offsetof(zend_function, common.function_name));
SAME(PHP_FUNCTION_CLASS, offsetof(zend_function, common.scope));
SAME(PHP_CLASS_NAME, offsetof(zend_class_entry, name));
SAME(PHP_STRING_TYPE_INFO, offsetof(zend_string, gc.u.type_info));
SAME(PHP_STRING_LENGTH, offsetof(zend_string, len));
SAME(PHP_STRING_TEXT, offsetof(zend_string, val));
SAME(PHP_OP_EXTENDED_VALUE, offsetof(zend_op, extended_value));
SAME(PHP_OP_LINE, offsetof(zend_op, lineno));
SAME(PHP_OP_OPCODE, offsetof(zend_op, opcode));
SAME(PHP_OP_SIZE, sizeof(zend_op));
SAME(PHP_INTERNAL_FUNCTION, ZEND_INTERNAL_FUNCTION);
SAME(PHP_USER_FUNCTION, ZEND_USER_FUNCTION);
SAME(PHP_EVAL_CODE, ZEND_EVAL_CODE);
SAME(PHP_TYPE_MASK, GC_TYPE_MASK);
SAME(PHP_IS_STRING, IS_STRING);
SAME(PHP_IS_OBJECT, IS_OBJECT);
SAME(PHP_STR_INTERNED, IS_STR_INTERNED);
SAME(PHP_CALL_TOP, ZEND_CALL_TOP);
SAME(PHP_CALL_CLOSURE, ZEND_CALL_CLOSURE);
SAME(PHP_CALL_GENERATOR, ZEND_CALL_GENERATOR);
SAME(PHP_ACC_TRAMPOLINE, ZEND_ACC_CALL_VIA_TRAMPOLINE);

void print_layout(void)
{
	VALUE(api, ZEND_MODULE_API_NO);
	OFFSET(globals_frame, zend_executor_globals, current_execute_data);
	OFFSET(globals_bailout, zend_executor_globals, bailout);
	VALUE(layout.request_time,
	      sizeof(sapi_globals_struct) - offsetof(sapi_globals_struct, global_request_time));
	OFFSET(function_op_count, zend_op_array, last);
	OFFSET(function_ops, zend_op_array, opcodes);
	OFFSET(function_file, zend_op_array, filename);
	OFFSET(function_first_line, zend_op_array, line_start);
	OFFSET(generator_frame, zend_generator, execute_data);
	OFFSET(generator_parent, zend_generator, node.parent);
	OFFSET(generator_placeholder, zend_generator, execute_fake);
#ifdef ZEND_FRAMELESS_ICALL_0
	SAME(PHP_FRAMELESS_OPCODES, ZEND_FRAMELESS_ICALL_3 - ZEND_FRAMELESS_ICALL_0 + 1);
	VALUE(layout.first_frameless_opcode, ZEND_FRAMELESS_ICALL_0);
#endif
}
