package main

import (
	"os"
	"regexp"
	"runtime/debug"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// No warm-up: the runtime would keep its goroutines for reuse, and they would go uncharged.
type parked struct {
	tasks, heldBefore int64
	released          chan struct{}
	arriving, leaving sync.WaitGroup
	woken             atomic.Int64
}

func openParked() workload {
	return &parked{tasks: integer("tasks"), released: make(chan struct{}), heldBefore: memoryHeld()}
}

func procBytes(file, label string) int64 {
	content, err := os.ReadFile("/proc/self/" + file)
	check(err)
	digits := regexp.MustCompile(`(?m)^` + label + `:\s*(\d+)`).FindSubmatch(content)[1]
	kilobytes, err := strconv.ParseInt(string(digits), 10, 64)
	check(err)
	return kilobytes * 1024
}

// sb_memory_held of measure/memory.h, after a collection that gives free pages back.
func memoryHeld() int64 {
	debug.FreeOSMemory()
	return procBytes("smaps_rollup", "Rss") + procBytes("status", "VmPTE")
}

func (self *parked) run(int64) {
	waitForRelease := func() {
		self.arriving.Done()
		<-self.released
		self.woken.Add(1)
		self.leaving.Done()
	}
	start, started := time.Now(), int64(0)
	self.arriving.Add(int(self.tasks))
	self.leaving.Add(int(self.tasks))
	for ; started < self.tasks; started++ {
		go waitForRelease()
	}
	self.arriving.Wait()
	send("wall_ns", time.Since(start).Nanoseconds())
	send("result", started-self.woken.Load())
}

func (self *parked) report() {
	send("metric bytes_per_thread", float64(memoryHeld()-self.heldBefore)/float64(self.tasks))
	close(self.released)
	self.leaving.Wait()
	send("result", self.woken.Load())
}
