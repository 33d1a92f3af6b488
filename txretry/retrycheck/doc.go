// Package retrycheck defines an analyzer that reports side effects in functions
// that take a *txretry.Tx, since txretry.Run may call them more than once.
//
// It reports writes to state that outlives an attempt, channel operations and
// goroutines, calls that leave the process, metric updates, use of a pool, a
// nested Run, and calls that it cannot see into. It allows local state, pure
// library calls, clocks, random numbers, logs and spans.
//
// To accept a report, give the reason on or above the statement:
//
//	//retrycheck:ignore the cache is filled with the same value each time
//
// # How it works
//
// Each function of the application is reduced to the few operations that move
// pointers or have effects (program.go, lower.go), and these travel between
// packages as a fact. From each function that takes a Tx (roots.go), the
// analyzer follows every call with its actual arguments (walk.go) and works out
// which memory each write can reach (memory.go). So the same helper is pure
// when handed a local and impure when handed something captured. Libraries are
// looked up in a table (library.go) and not followed.
package retrycheck
