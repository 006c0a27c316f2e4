// Goroutines that allocate and grow their stacks, beside one that only a signal can preempt.
package main

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
)

type tree struct{ left, right *tree }

func grow(depth int) *tree {
	if depth == 0 {
		return nil
	}
	return &tree{grow(depth - 1), grow(depth - 1)}
}

func (t *tree) size() int {
	if t == nil {
		return 0
	}
	return t.left.size() + t.right.size() + 1
}

func main() {
	text, err := os.ReadFile(os.Args[1])
	if err != nil {
		panic(err)
	}
	var done int32
	go func() {
		for atomic.LoadInt32(&done) == 0 {
		}
	}()
	runtime.Gosched()
	runtime.GC()
	atomic.StoreInt32(&done, 1)

	sizes := make(chan int)
	for i := 0; i < 16; i++ {
		go func() { sizes <- grow(15).size() }()
	}
	total := len(strings.Fields(string(text)))
	for i := 0; i < 16; i++ {
		total += <-sizes
	}
	fmt.Println(total)
}
