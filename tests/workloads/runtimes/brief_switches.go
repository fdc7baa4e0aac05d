// A goroutine that leaves its stack so briefly that many samples fall on the way out and back.
package main

// static void nothing(void) {}
import "C"

import "time"

//go:noinline
func now() time.Time { return time.Now() }

func main() {
	for i := 0; i < 5000000; i++ {
		C.nothing()
		now()
	}
}
