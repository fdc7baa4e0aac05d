// A goroutine that computes in C.
package main

/*
#include <time.h>

__attribute__((noinline)) void in_c(void)
{
	while (clock() < CLOCKS_PER_SEC / 4)
		for (volatile int i = 0; i < 1000000; i++)
			;
}
*/
import "C"

//go:noinline
func outer() { C.in_c() }

func main() { outer() }
