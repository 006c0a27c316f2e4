// Allocates, formats, asks the time, panics and calls C that calls back, for ever or for ROUNDS.
//
//	unwind_scenes [ROUNDS]
package main

/*
extern void calledBack(int);
static volatile long sink;
static __attribute__((noinline)) void spin_in_c(void) { for (int i = 0; i < 200; i++) sink += i; }
static __attribute__((noinline)) void call_back(int levels) { calledBack(levels); spin_in_c(); sink++; }
*/
import "C"

import (
	"fmt"
	"os"
	"runtime"
	"sort"
	"strconv"
	"time"
)

var sink int
var large []byte

//go:noinline
func checkpoint() { sink++ }

//go:noinline
func descend(levels int) int {
	var room [32]int
	if levels > 0 {
		room[levels%32] = descend(levels - 1)
	}
	return room[sink%32]
}

//export calledBack
func calledBack(levels C.int) { sink += descend(int(levels)) }

//go:noinline
func callC(levels int) { C.call_back(C.int(levels)) }

func visitC() { callC(2) }

func format() {
	words := []string{fmt.Sprint(sink), "fig", "lime"}
	sort.Strings(words)
	sink += len(map[string]int{words[0]: 1, words[1]: 2})
}

func askTime() { sink += int(time.Since(time.Now()).Hours()) }

// The runtime finds room for this on the system stack.
func allocate() { large = make([]byte, 40000) }

func recoverFromPanic() {
	defer func() { recover() }()
	panic(sink)
}

func main() {
	rounds := -1
	if len(os.Args) > 1 {
		rounds, _ = strconv.Atoi(os.Args[1])
		// A new stack is small, so this callback moves it while C is running.
		for i := 0; i < rounds/10; i++ {
			done := make(chan bool)
			go func() { callC(40); done <- true }()
			<-done
		}
	}
	runtime.LockOSThread()
	for ; rounds != 0; rounds-- {
		for _, scene := range []func(){format, askTime, allocate, recoverFromPanic, visitC} {
			checkpoint()
			scene()
		}
	}
}
