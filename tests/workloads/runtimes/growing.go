// Calls functions with each form of stack check on new goroutines, whose stacks have to grow.
package main

import "runtime"

const goroutines = 300

type tally struct{ sum int }

//go:noinline
func leaf(n int) int { return n + 1 }

//go:noinline
func small(n int) int { return 2 * leaf(n) }

//go:noinline
func medium(n int) int {
	var room [400]int
	room[n%len(room)] = n
	return room[(n+1)%len(room)] + small(n)
}

//go:noinline
func large(n int) int {
	var room [9000]int
	room[n%len(room)] = n
	return room[(n+1)%len(room)] + descend(40)
}

//go:noinline
func descend(depth int) int {
	var room [200]int
	room[depth] = depth
	if depth == 0 {
		return 0
	}
	return descend(depth-1) + room[depth/2]
}

//go:noinline
func (t *tally) add(results chan int) { t.sum += <-results }

//go:noinline
func coldStart() chan int { return make(chan int) }

// On x86-64 its stack check is 15 bytes long, so a breakpoint behind that ends at an aligned address.
//
//go:noinline
func hasty(n int) int {
	var room [18]int
	room[n%len(room)] = n
	if n < 0 {
		return leaf(room[n&3]) + leaf(room[n&7]) + leaf(room[n&15]) + leaf(n/7)
	}
	return room[0]
}

func main() {
	var total tally
	results := coldStart()
	for i := 0; i < goroutines; i++ {
		go func(n int) { results <- medium(n) + large(n) }(i)
		total.add(results)
	}
	for i := 0; runtime.GOARCH == "amd64" && i < 60000; i++ {
		total.sum += hasty(i)
	}
}
