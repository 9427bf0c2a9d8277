// The Go side of vthread/driver.h.
package main

import "time"

// Its round returns the answer.
type driver struct {
	round    func() int64
	expected int64
}

func newDriver(round func() int64) workload {
	self := &driver{round, integer("expected")}
	for end := time.Now().Add(time.Duration(integer("warm_up_ns"))); time.Now().Before(end); {
		round()
	}
	return self
}

func (self *driver) run(iterations int64) {
	answer, start := self.expected, time.Now()
	for ; iterations > 0 && answer == self.expected; iterations-- {
		answer = self.round()
	}
	send("wall_ns", time.Since(start).Nanoseconds())
	send("result", answer)
}

func (*driver) report() {}

// Adds the numbers up and clears them, so that a goroutine that did not run shows.
func collect(numbers []int64) (sum int64) {
	for i, number := range numbers {
		sum += number
		numbers[i] = 0
	}
	return sum
}
