// A goroutine that works on the system stack, and in C that Go calls from within a callback.
package main

/*
#include <time.h>

void calledBack(void);

static void call_back(void) { calledBack(); }

static void compute(void)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 8; clock() < end;)
		for (volatile int i = 0; i < 1000000; i++)
			;
}
*/
import "C"

import "runtime"

//go:noinline
func inner() { C.compute() }

//export calledBack
func calledBack() { inner() }

//go:noinline
func outer() { C.call_back() }

//go:noinline
func readStatistics() {
	var statistics runtime.MemStats
	for i := 0; i < 1000; i++ {
		runtime.ReadMemStats(&statistics)
	}
}

func main() {
	runtime.GOMAXPROCS(1)
	for C.clock() < C.CLOCKS_PER_SEC/4 {
		readStatistics()
	}
	outer()
}
