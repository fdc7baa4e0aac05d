/* A C extension that calls back. It declares what it uses, so that one build serves every Ruby. */
#include <stdlib.h>
#include <time.h>

typedef unsigned long VALUE;

VALUE rb_define_module(const char *name);
void rb_define_singleton_method(VALUE object, const char *name, VALUE (*function)(), int count);
VALUE rb_yield(VALUE value);
VALUE rb_intern(const char *name);
VALUE rb_funcallv(VALUE object, VALUE method, int count, const VALUE *arguments);
double rb_num2dbl(VALUE number);

static int compare_in_ruby(const void *one, const void *other)
{
	rb_yield(0);
	return one < other;
}

static VALUE extension_sort(VALUE self)
{
	int items[2] = { 2, 1 };

	qsort(items, 2, sizeof(items[0]), compare_in_ruby);
	return self;
}

static VALUE extension_burn(VALUE self, VALUE seconds)
{
	clock_t end = clock() + (clock_t)(rb_num2dbl(seconds) * CLOCKS_PER_SEC);

	while (clock() < end)
		for (volatile int i = 0; i < 10000; i++)
			;
	return self;
}

static VALUE extension_relay(VALUE self, VALUE seconds)
{
	return rb_funcallv(self, rb_intern("burn"), 1, &seconds);
}

void Init_extension(void)
{
	VALUE module = rb_define_module("Extension");

	rb_define_singleton_method(module, "sort", extension_sort, 0);
	rb_define_singleton_method(module, "burn", extension_burn, 1);
	rb_define_singleton_method(module, "relay", extension_relay, 1);
}
