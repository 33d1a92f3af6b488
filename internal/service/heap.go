package service

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// The live heap is a few megabytes, so under load the collector would run all the
// time. A fixed GOGC or a ballast would also add to the large heap of a crowd, and
// a memory limit can thrash.
const heapFloorBytes = 48 << 20

// keepHeapFloor lets the heap grow to the floor between collections, or to the
// usual twice its live size if that is more. It runs again after each, until ctx ends.
func keepHeapFloor(ctx context.Context) {
	const usualPercent, runtimeMinimum = 100, 4 << 20
	if ctx.Err() != nil {
		debug.SetGCPercent(usualPercent)
		return
	}
	sizes := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/scan/globals:bytes"}}
	metrics.Read(sizes)
	used := 0
	for _, size := range sizes {
		used += int(size.Value.Uint64())
	}
	debug.SetGCPercent(max(100*heapFloorBytes/max(used, runtimeMinimum)-100, usualPercent))
	runtime.AddCleanup(new(*byte), keepHeapFloor, ctx)
}
