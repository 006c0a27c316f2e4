// A function with two levels of calls inlined into it.
package main

var total int

func mix(i int) int { return total*31 + i }

func stir(i int) { total = mix(i) }

//go:noinline
func churn(count int) {
	for i := 0; i < count; i++ {
		stir(i)
	}
}

func main() { churn(100000000) }
