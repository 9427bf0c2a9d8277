package main

import (
	"runtime"
	"sync"
)

func openYield() workload {
	tasks, width := integer("tasks"), integer("width")
	counts := make([]int64, width)
	var group sync.WaitGroup
	yieldShare := func(slot *int64, share int64) {
		made := int64(0)
		for ; made < share; made++ {
			runtime.Gosched()
		}
		*slot = made
		group.Done()
	}
	return newDriver(func() int64 {
		group.Add(len(counts))
		for i := range counts {
			go yieldShare(&counts[i], (tasks+int64(i))/width)
		}
		group.Wait()
		return collect(counts)
	})
}
