// A loop whose work is in functions that the compiler inlines.
package main

var sink int

func square(n int) int { return n * n % 1021 }

func step(n int) int { return square(n) ^ square(n+1) }

//go:noinline
func total(n int) (sum int) {
	for i := 0; i < n; i++ {
		sum += step(i)
	}
	return
}

func main() { sink = total(50000000) }
