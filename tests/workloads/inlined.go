// A function with two levels of calls inlined into it.
package main

import "os"

var total int

func mix(i int) int { return total*31 + i }

func stir(i int) { total = mix(i) }

//go:noinline
func churn(count int) {
	for i := 0; i < count; i++ {
		stir(i)
	}
}

// Any argument makes the run a short one.
func main() {
	if len(os.Args) > 1 {
		churn(10)
	} else {
		churn(100000000)
	}
}
