package main

import "sync"

func openPipeline() workload {
	items, workers := integer("tasks"), integer("workers")
	first, second := make(chan int64, integer("capacity")), make(chan int64, integer("capacity"))
	sums := make([]int64, workers)
	var running sync.WaitGroup
	produce := func(share int64) {
		for ; share > 0; share-- {
			first <- 1
		}
		running.Done()
	}
	transform := func(share int64) {
		for ; share > 0; share-- {
			second <- 2 * <-first
		}
		running.Done()
	}
	consume := func(share int64, result *int64) {
		var sum int64
		for ; share > 0; share-- {
			sum += <-second
		}
		*result = sum
		running.Done()
	}
	return newDriver(func() int64 {
		running.Add(3 * len(sums))
		for i := range sums {
			share := (items + int64(i)) / workers
			go produce(share)
			go transform(share)
			go consume(share, &sums[i])
		}
		running.Wait()
		return collect(sums)
	})
}
