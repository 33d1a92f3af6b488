// Package retrycheck defines an analyzer that reports what goes wrong when a
// retried function runs again: an effect that a rollback does not undo, a reader
// that is used up, or state from a failed attempt that reaches the next one or
// the result. docs/retrycheck.md is its manual.
//
// To accept a report, give the reason on or above the statement:
//
//	//retrycheck:ignore the cache is filled with the same value each time
//
// # How it works
//
//  1. Retry functions come from a table, from flags, or from the shape of their
//     code (retries.go, loops.go). What they are handed is a root (roots.go).
//  2. Each function of the application is reduced to blocks of the few steps that
//     move pointers or have effects (program.go, lower.go). These travel between
//     packages as a fact (fact.go).
//  3. From each root, a walk follows every call with its actual arguments
//     (walk.go), and works out which memory each step can reach (memory.go). So
//     the same helper is pure when handed a local, and not when handed something
//     captured. Libraries are looked up in a table (library.go), and code that is
//     out of sight is judged by its name (guess.go).
//  4. Each write to memory from before the attempt is traced through the blocks,
//     to see whether the old value is read first, or the write can be skipped
//     (state.go, judge.go).
package retrycheck
