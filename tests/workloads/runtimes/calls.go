// A goroutine that computes in a function without a frame, and one that makes system calls.
package main

import "syscall"

var sink int

//go:noinline
func leaf(n int) (sum int) {
	for i := 0; i < n; i++ {
		sum += i * i
	}
	return
}

//go:noinline
func middle() { sink += leaf(100000) }

//go:noinline
func outer() { middle(); sink++ }

//go:noinline
func spent() int64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return usage.Utime.Nano() + usage.Stime.Nano()
}

var garbage []*int

//go:noinline
func allocate() { garbage = make([]*int, 20000) }

func main() {
	for spent() < 400e6 {
		outer()
		allocate()
	}
}
