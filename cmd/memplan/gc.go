package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceCollector lets a large heap grow by only a small share between collections, where Go's default
// lets it double. Nearly all of a large model's heap is live, so doubling is the peak that users would see.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	const (
		headroom     = 56 << 20
		leastPercent = 15
	)
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	var afterCollection func(struct{})
	watch := func() { runtime.AddCleanup(new([32]byte), afterCollection, struct{}{}) }
	afterCollection = func(struct{}) {
		metrics.Read(live)
		if bytes := live[0].Value.Uint64(); bytes > headroom {
			debug.SetGCPercent(max(int(100*headroom/bytes), leastPercent))
		}
		watch()
	}
	watch()
}
