// Package waves sends a batch of messages in rounds, so that none is sent before
// the broker has confirmed the earlier ones of its aggregate.
package waves

import (
	"context"
	"errors"
	"slices"
)

// ErrHeldBack is the result of a message that was not sent.
var ErrHeldBack = errors.New("held back behind an earlier message")

// A Wave sends some of the pending messages, and calls answer for each of those.
// It must answer at least one, and may not pass over a message of an aggregate
// to send a later one.
type Wave func(pending []int, answer func(position int, err error))

// Run calls wave until every message has a result, or limit times. Message i
// belongs to aggregates[i], which is empty if its order does not matter. An
// aggregate stops at its first failure.
func Run(ctx context.Context, aggregates []string, limit int, wave Wave) []error {
	results := slices.Repeat([]error{ErrHeldBack}, len(aggregates))
	answered, stopped := make([]bool, len(aggregates)), map[string]bool{}
	pending := make([]int, len(aggregates))
	for i := range pending {
		pending[i] = i
	}
	for ; limit > 0 && len(pending) > 0 && ctx.Err() == nil; limit-- {
		wave(pending, func(i int, err error) {
			results[i], answered[i] = err, true
			if err != nil && aggregates[i] != "" {
				stopped[aggregates[i]] = true
			}
		})
		pending = slices.DeleteFunc(pending, func(i int) bool { return answered[i] || stopped[aggregates[i]] })
	}
	return results
}

// Heads returns the first pending message of each aggregate, and all that have none.
func Heads(aggregates []string, pending []int) []int {
	heads, seen := make([]int, 0, len(pending)), make(map[string]bool, len(pending))
	for _, i := range pending {
		if !seen[aggregates[i]] {
			heads = append(heads, i)
			seen[aggregates[i]] = aggregates[i] != ""
		}
	}
	return heads
}
